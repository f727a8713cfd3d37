"""`verify`: compare each level with the reference, and report the first difference."""

from .flow import verify
from .result import VerifyResult

__all__ = ["VerifyResult", "verify"]
