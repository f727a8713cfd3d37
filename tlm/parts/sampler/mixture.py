"""Transaction-level model of the mixture likelihood unit, which source separation uses."""

import numpy as np

from ....algorithms.blueprints.sampler.mixture import MixtureUnit
from ....support.arrays import Ints
from ...energy import kinds
from ...module import Module
from ...transactions import Batch
from .. import register_part
from . import mixture_kernel as kernel
from .kernel_steps import MemoryState
from .stages import EventLog, GaussianMeters, SinglePortRam, UnitStage, create_scaler_state


@register_part(MixtureUnit)
class MixtureModule(UnitStage):
    """A recording RAM, a weight multiplier and one centre accumulator per column."""

    events = kernel.EVENTS

    def __init__(self, name: str, parent: Module, blueprint: MixtureUnit) -> None:
        super().__init__(name, parent)
        self.blueprint, taps = blueprint, blueprint.taps
        self.beat_count = blueprint.column_count * blueprint.block_size
        centres, sigmas, slopes = np.zeros((3, blueprint.column_count), np.int64)
        self.state = kernel.MixtureState(
            block_bits=blueprint.block_bits,
            product_shift=blueprint.product_shift,
            centre_mask=(1 << blueprint.centre_bits) - 1,
            taps=np.stack([taps.signal * blueprint.block_size, taps.lag, taps.weight], axis=-1),
            constants=np.stack(
                [blueprint.centre_offsets, blueprint.sigmas, blueprint.gaussian_lut.slopes], axis=1
            ),
            recording=MemoryState.create_zeroed(self.beat_count),
            product=np.zeros(1, np.int64),
            centres=centres,
            sigmas=sigmas,
            slopes=slopes,
            scalers=create_scaler_state(blueprint.gaussian_lut),
        )
        self.address_bits = (self.beat_count - 1).bit_length()
        self.term_bits = blueprint.weight_bits + blueprint.centre_bits + 1
        self.control = self.metered(
            kinds.MIXTURE_CONTROL,
            child="control",
            flip_flops=blueprint.column_count,
            registers=[(self.address_bits, 1), (self.term_bits, 1)],
            tap_count=taps.weight.size,
        )
        self.recording = SinglePortRam(self, "recording", self.beat_count, blueprint.sample_bits)
        self.multiplier = self.metered(
            kinds.WEIGHT_MULTIPLIER,
            child="multiplier",
            multiplier_bits=blueprint.sample_bits * blueprint.weight_bits,
        )
        self.accumulators = self.metered(
            kinds.CENTRE_ACCUMULATOR,
            child="accumulators",
            registers=[(blueprint.centre_bits, blueprint.column_count)],
        )
        self.gaussians = None
        if not blueprint.intervals:
            self.metered(kinds.WIRES, child="means")
            self.gaussians = GaussianMeters(self, blueprint.gaussian_lut)

    def compute_batch(self, blocks: Batch[EventLog]) -> Ints:
        blueprint, log, result = self.blueprint, blocks.data, blocks.result
        terms = log["draws"] * blueprint.read_count
        self.control.count(
            result,
            terms=terms,
            issues=log["issues"],
            addresses=log["recording_addresses"] + 4 * self.beat_count,
            bit_writes=self.beat_count * self.address_bits + terms * self.term_bits,
        )
        self.recording.count_activity(
            result,
            reads=log["draws"] * blueprint.column_count,
            writes=self.beat_count,
            data=log["recording_data"],
            inputs=log["recording_inputs"],
            addresses=log["recording_addresses"] + 4 * self.beat_count,
        )
        self.multiplier.count(
            result,
            products=log["products"],
            partial_products=log["products"] * blueprint.sample_bits,
            ripples=log["products"] * blueprint.sample_bits**2 * blueprint.weight_bits,
        )
        self.accumulators.count(
            result,
            centre=log["centres"],
            product_loads=log["products"] * blueprint.column_count,
            bit_writes=terms * blueprint.centre_bits,
        )
        if self.gaussians:
            self.gaussians.count_activity(blocks)
        return np.asarray(terms + log["draws"])
