"""Axes, units and channel numbers in tables of microphones and calibration recordings."""

import numpy as np
import pytest

from bitbayes.inputs.tables.calibration_recordings import read_calibration_recordings
from bitbayes.inputs.tables.microphone_positions import read_microphones
from bitbayes.support.errors import InputError

EXPECTED_POSITIONS = [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]]


@pytest.fixture
def read_positions(tmp_path):
    def read_positions(text, **options):
        (tmp_path / "mics.csv").write_text(text, encoding="utf-8")
        return read_microphones(tmp_path / "mics.csv", **options)

    return read_positions


@pytest.mark.parametrize(
    "text",
    [
        "channel,x,y,z\nCh 10,.7,.8,.9\nCh 2,.1,.2,.3\nCh 9,.4,.5,.6\n",
        "mic,x,y,z\n2,.4,.5,.6\n3,.7,.8,.9\n1,.1,.2,.3\n",
        "x,y,z,Name\n.4,.5,.6,M-1\n.7,.8,.9,M-2\n.1,.2,.3,M-0\n",
        "mic,x,y,z,channel\n1,.4,.5,.6,2.0\n2,.1,.2,.3,1.0\n3,.7,.8,.9,3.0\n",
        "xcm,ycm,zmm\n10,20,300\n40,50,600\n70,80,900\n",
        "posY_cm,posX_cm,Height (cm) above floor\n20,10,30\n50,40,60\n80,70,90\n",
        "x,y,height\n.1,.2,.3\n.4,.5,.6\n.7,.8,.9\n",
        "x,y,elevation,elevation_deg\n.1,.2,.3,5\n.4,.5,.6,5\n.7,.8,.9,5\n",
        "north,east,up\n.2,.1,.3\n.5,.4,.6\n.8,.7,.9\n",
        "x,y,z\n10 cm,20 cm,30 cm\n40 cm,50 cm,60 cm\n70 cm,80 cm,90 cm\n",
        "Positions in cm\nx,y,z\n10,20,30\n40,50,60\n70,80,90\n",
        "x,y,z,gain,x error\n.1,.2,.3,1.5,0\n.4,.5,.6,1,0\n.7,.8,.9,1,0\n",
    ],
)
def test_headings_select_axes_units_and_order(read_positions, text):
    np.testing.assert_allclose(read_positions(text), EXPECTED_POSITIONS)


def test_row_order_is_retained_on_request(read_positions):
    assert read_positions("mic,x,y\n2,5,0\n1,7,0\n", by_channel=False)[:, 0].tolist() == [5, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("channel,x,y\n1,0,0\n1,1,0\n", "column 'channel' must give each microphone a different"),
        ("slot,x,y\n2,0,0\n1,1,0\n", "column 'slot' numbers the microphones out of row order"),
        ("id,x,y\n907,0,0\n311,1,0\n", "column 'id' numbers the microphones out of row order"),
        ("2,0,0\n1,1,0\n3,1,1\n", "is the first column x, or the channel's number"),
        ("radius,angle\n1,0\n1,20\n", "needs one column each named x and y"),
        ("x (yd),y (yd)\n0,0\n1,0\n", "unknown unit of length"),
        ("x,y,Höhe (m)\n0,0,1\n1,0,2\n", "name it z if it is the height"),
        ("x_left,x_right,y\n0,0,1\n1,0,2\n", "could both be x"),
    ],
)
def test_ambiguous_geometry_is_rejected(read_positions, text, message):
    with pytest.raises(InputError, match=message):
        read_positions(text)


def test_calibration_recordings_honour_units(tmp_path):
    (tmp_path / "a.wav").touch()
    path = tmp_path / "takes.csv"
    path.write_text("y,file,x\ncm,,cm\n50,a.wav,25\n")
    assert read_calibration_recordings(path) == [(tmp_path / "a.wav", [0.25, 0.5])]
    path.write_text("file,azimuth_deg\na.wav,1.5 rad\n")
    with pytest.raises(InputError, match="must be in degrees"):
        read_calibration_recordings(path)
