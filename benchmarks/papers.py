"""The papers' claims beside the values that `reproduce` measures."""

from common import (
    list_speech_paths,
    report_table,
    run_benchmark,
    select_size,
)

from bitbayes import flows

VERDICTS = {"reproduced": "Yes", "not reproduced": "**No**", "not comparable": "Not comparable"}


def tabulate_claims(names, **options):
    """Return the header, rows and text column count for the claims of the exhibits `names`."""
    claims = flows.reproduce(names, quick=select_size(False, True), **options).to_frame()
    rows = [
        (f"`{name}`", *values, VERDICTS.get(verdict, verdict))
        for name, *values, verdict in claims.itertuples(index=False)
    ]
    header = ("Name", "Claim", "Published", "Measured", "Reproduced")
    return header, rows, len(header)


def reproduce_boats():
    """Report the claims of thesis chapter 4 and appendix B."""
    report_table("papers:boats", *tabulate_claims(["fig4.10", "fig4.14", "figB.1"]))


def reproduce_slicing():
    """Report the claims of thesis 6.6; studies.py reports the speed-up curve."""
    report_table("papers:slicing", *tabulate_claims([f"fig6.{index}" for index in range(14, 21)]))


def reproduce_circuits():
    """Report the FPGA tables; gate_level.py reports table 6.1."""
    report_table("papers:circuits", *tabulate_claims(["table6.2", "table7.1", "table7.2"]))


def reproduce_time_domain():
    """Report the claims of thesis chapters 7 and 8."""
    report_table("papers:time_domain", *tabulate_claims(["fig7.6", "fig7.7", "fig8.3"]))


def reproduce_separation():
    """Report the claims of thesis chapter 9."""
    names = ["fig9.5", "fig9.11", "fig9.16", "fig9.20"]
    report_table("papers:separation", *tabulate_claims(names))


def reproduce_imaging():
    """Report the claims of the sketching paper."""
    names = ["sketch1", "sketch2"]
    report_table("papers:imaging", *tabulate_claims(names, speech=list_speech_paths()))


if __name__ == "__main__":
    run_benchmark(
        reproduce_boats,
        reproduce_slicing,
        reproduce_circuits,
        reproduce_time_domain,
        reproduce_separation,
        reproduce_imaging,
    )
