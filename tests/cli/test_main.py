import subprocess
import sys

from bitbayes.design import load_design


def test_help_imports_no_numerical_library():
    script = (
        "import sys; from bitbayes.cli.main import build_parser; build_parser().format_help();"
        "print(*sorted({'numpy', 'numba', 'pydantic', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_new_prints_loadable_design(cli, tmp_path):
    (tmp_path / "mine.toml").write_text(cli("new", "boat").out)
    assert load_design(tmp_path / "mine.toml") == load_design("boat")


def test_missing_command_exits_with_2(cli):
    assert cli().code == 2


def test_exit_code_1_survives_broken_pipe(tmp_path):
    for bit in "01":
        header = "$timescale 1ns $end $var wire 1 ! a $end $enddefinitions $end"
        (tmp_path / f"{bit}.vcd").write_text(f"{header}\n#0\n{bit}!\n#5\n")
    command = [sys.executable, "-m", "bitbayes.cli", "waves", "diff", "0.vcd", "1.vcd"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 1
