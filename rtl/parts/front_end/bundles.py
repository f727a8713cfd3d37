"""The port bundles between the stages of the front end."""

from ....algorithms.blueprints.front_end.system import FrontEnd
from ....algorithms.ports import get_index_width
from ...circuit import In, Out, Signature

__all__ = ["PolarHandshake", "SampleStream", "SpectrumPort"]


class SampleStream(Signature):
    """The bundle `samples`, from the FIFO to the Fourier stage of `blueprint`."""

    def __init__(self, blueprint: FrontEnd) -> None:
        super().__init__(
            data=Out(
                blueprint.channel_count * blueprint.sample_bits, "the oldest sample per channel"
            ),
            last=Out(doc="its evidence beat had tlast set"),
            valid=Out(doc="the FIFO is not empty"),
            read=In(doc="remove the sample; only while valid"),
        )


class SpectrumPort(Signature):
    """The bundle `spectrum`, from the Fourier stage to the phase stage of `blueprint`."""

    def __init__(self, blueprint: FrontEnd) -> None:
        super().__init__(
            data=Out(blueprint.channel_count * 2 * blueprint.sum_bits, "each channel's sum at bin"),
            bin=In(get_index_width(blueprint.bin_count), "the bin to read"),
            full=Out(doc="a frame's spectrum is complete, and data is valid"),
            last=Out(doc="the frame is the last of its inference"),
            read=In(doc="the last bin is read; the next frame may start"),
        )


class PolarHandshake(Signature):
    """The bundle `polar`, from the CORDICs' controller to the packer."""

    def __init__(self) -> None:
        super().__init__(
            valid=Out(doc="a bin's angles are valid, until read"),
            frame_end=Out(doc="the bin is the last of its frame"),
            last=Out(doc="the frame is the last of its inference"),
            read=In(doc="the packer has used the angles"),
        )
