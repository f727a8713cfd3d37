"""Sensors' tables and readings, from files."""

import pytest

from bitbayes.applications.table.config import Sensor
from bitbayes.applications.table.likelihood_table import load_likelihood_table
from bitbayes.inputs.tables.sensor_readings import Channel, read_readings
from bitbayes.support.errors import InputError

CHANNELS = [Channel("door", 2, None), Channel("room heat", 3, [10, 20])]


@pytest.fixture
def write_csv(tmp_path):
    def write_file(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return str(tmp_path / "t.csv")

    return write_file


@pytest.mark.parametrize(
    "text",
    [
        "0.9,0.2\n0.1,0.8\n",
        "value;RUN;Idle\n0;0,2;0,9\n1;0,8;0,1\n",
        "V1,V2\n0.9,0.2\n0.1,0.8\n",
        "P(run),P(v|idle)\n0.2,0.9\n0.8,0.1\n",
        '"idle","run"\n"1",0.9,0.2\n"2",0.1,0.8\n',
    ],
)
def test_table_columns_match_by_name_or_else_by_index(write_csv, text):
    table = load_likelihood_table(Sensor(name="s", table=write_csv(text)), ["idle", "run"])
    assert table.tolist() == [[0.9, 0.2], [0.1, 0.8]]


def test_readings_match_by_name_and_labels_by_normalized_text(write_csv):
    path = write_csv("Room_Heat,door,state\n10,1,CAFE\u0301\n9.9,,1.0\n25,0,\n")
    values, truth = read_readings(path, CHANNELS, states=["1", "café"])
    assert (values.tolist(), truth.tolist()) == ([[1, 1], [-1, 0], [0, 2]], [1, 0, -1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("door,room heat\n2,5\n", "'2' is not one of this sensor's values, 0 to 1"),
        ("door,room heta\n1,5\n", "no column 'room heat'; did you mean 'room heta'"),
        ("1,5,3\n", "no header, so it needs 2 columns"),
        ("door,room heat,label\n1,5,rnu\n", "'rnu' is not a state; did you mean 'run'"),
    ],
)
def test_bad_readings_are_located(write_csv, text, message):
    with pytest.raises(InputError, match=message):
        read_readings(write_csv(text), CHANNELS, states=["idle", "run"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("value,idle,run\n1,0.1,0.8\n0,0.9,0.2\n", "'1' is in the row of value '0'"),
        ("value,idle,run\n1,0.9,0.2\n2,0.1,0.8\n", "'1' is in the row of value '0'"),
        ("reading,idle,run\n1,0.9,0.2\n2,0.1,0.8\n", "'1' is in the row of value '0'"),
        (",idle,run\n1,0.1,0.8\n0,0.9,0.2\n", "'1' is in the row of value '0'"),
        ("idle,run,level\n0.1,0.8,1\n0.9,0.2,0\n", "'1' is in the row of value '0'"),
        ("running,resting\n0.2,0.9\n0.8,0.1\n", "no heading matches the states"),
        ("idle,jog\n0.2,0.9\n0.8,0.1\n", r"no heading matches the states \['run'\]"),
        ("idle,run\n900,1\n100,9\n", "sum to between 10 and 1e.03; if they are counts"),
    ],
)
def test_inconsistent_likelihood_table_is_rejected(write_csv, text, message):
    with pytest.raises(InputError, match=message):
        load_likelihood_table(Sensor(name="s", table=write_csv(text)), ["idle", "run"])


def test_unknown_category_is_missing_unless_all_are_unknown(write_csv, caplog):
    door = [Channel("door", 2, None, ["open", "shut"])]
    values, _ = read_readings(write_csv("door\nshut\najar\nNA\n"), door)
    assert values.tolist() == [[1], [-1], [-1]]
    assert "'ajar' is none of open, shut" in caplog.text
    with pytest.raises(InputError, match="line 2, column 'door': '0' is none of open, shut"):
        read_readings(write_csv("door\n0\n1\n"), door)


def test_first_row_of_numeric_states_is_not_parsed_as_header(write_csv):
    sensor = Sensor(name="s", table=write_csv("1,0\n0,0.25\n0,0.75\n"))
    assert load_likelihood_table(sensor, ["0", "1"]).tolist() == [[1, 0], [0, 0.25], [0, 0.75]]


def test_similar_label_is_not_merged_into_state_present_in_file(write_csv):
    with pytest.raises(InputError, match="'Co' is not a state"):
        read_readings(write_csv("door,label\n0,CO\n1,Co\n"), CHANNELS[:1], ["CO", "Fe"])


def test_one_column_cannot_serve_two_sensors(write_csv):
    with pytest.raises(InputError, match="'CO' and 'Co' both match"):
        read_readings(write_csv("CO,x\n0,1\n"), [Channel("CO", 2, None), Channel("Co", 2, None)])


def test_unused_columns_are_reported(write_csv, caplog):
    read_readings(write_csv("door,truth,room heat\n0,idle,5\n"), CHANNELS, ["idle", "run"])
    assert "not used: column 'truth'" in caplog.text


def test_headerless_sensor_without_readings_keeps_its_column(write_csv):
    assert read_readings(write_csv(",5\n,25\n"), CHANNELS)[0].tolist() == [[-1, 0], [-1, 2]]
