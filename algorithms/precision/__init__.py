"""Derivation of a log-domain core's unset bit widths from the model and `machine.max_error`.

`quantization` predicts the error of given widths, `sampling` draws the cases on which it is
evaluated, and `widths` searches. The result is a `MachineSection` with every width set.
"""
