import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online.types import InputError
from steertrack.stream.mot_files import DetectionFile, read_rows

ROWS = [
    [1, -1, 10.5, 20, 30, 60, 0.9, -1, -1, -1],
    [1, -1, 100, -2, 25, 50, 0.9, -1, -1, -1],
    [1, -1, 50, 20, 30, 60, 0.2, -1, -1, -1],
    [3, -1, 12, 21, 30, 61, 0.8, -1, -1, -1],
]
NAMES = ["frame", "id", "bb_left", "bb_top", "bb_width", "bb_height", "conf", "x", "y", "z"]


@given(
    rows=st.permutations(ROWS),
    columns=st.integers(7, 10),
    separator=st.sampled_from([",", ", ", " ", "\t", ";", "  "]),
    newline=st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    start=st.sampled_from(["", "\ufeff", "# from my detector\n", "Detections\n\n"]),
    header=st.booleans(),
    form=st.sampled_from(["{}", "{:.3f}", "{:.6e}", '"{}"']),
)
def test_a_file_as_people_save_it_gives_the_same_detections(
    tmp_path_factory, rows, columns, separator, newline, start, header, form
):
    table = [NAMES] * header + [[form.format(value) for value in row] for row in rows]
    path = tmp_path_factory.getbasetemp() / "det.txt"
    path.write_bytes((start + newline.join(separator.join(r[:columns]) for r in table)).encode())
    file = DetectionFile(path)
    assert file.at(1).boxes.tolist() == [[100, -2, 125, 48], [10.5, 20, 40.5, 80], [50, 20, 80, 80]]
    assert file.at(1).scores.tolist() == [0.9, 0.9, 0.2]
    assert file.at(2).boxes.shape == (0, 4)
    assert file.at(3).scores.tolist() == [0.8]


def test_six_columns_score_one_and_an_empty_file_has_no_rows(tmp_path):
    path = tmp_path / "det.txt"
    path.write_text("2,-1,1,2,3,4\n")
    assert DetectionFile(path).at(2).scores.tolist() == [1]
    path.write_text("\n")
    assert read_rows(path).shape == (0, 10)
    assert np.size(DetectionFile(path).at(1).boxes) == 0


@pytest.mark.parametrize(
    "text, cause",
    [
        ("1,-1,1,2,3\n", "line 1: 5 columns"),
        ("1,-1,1,2,3,4,0.9\n\n2,-1,1,2\n", "line 3: 4 columns"),
        ("1,-1,1,2,3,4,high\n", "'high' is not a number"),
        ("one,-1,1,2,3,4,0.9\n2,-1,1,2,3,4,0.9\n", "line 1: 'one' is not"),
        ("1,-1,1,2,3,4,#N/A\n", "'#N/A' is not a number"),
        ("1;-1;1,5;2;3;4;0,9\n", "'1,5' is not a number"),
        ("0,-1,1,2,3,4,0.9\n", "count from 1"),
        ("1,-1,1,2,nan,4,0.9\n", "not a finite number"),
        ("1,-1,1,2,3,4,0.9\n" + "# note\n9,-1,1,2,3,4,87\n", "line 3: the score"),
        ("1,-1,1,2,3,4,-1\n", "line 1: the score"),
        ("".join(f"{n + 1},-1,1,2,3,4,1\n" for n in range(4096)) + "1,-1,1,2,3,4\n", "line 4097"),
        ("1,-1,1,2,-3,4,0.9\n", "negative"),
        ("frame,id,x1,y1,x2,y2,score\n1,-1,1,2,3,4,0.9\n", "column 5 is 'x2'"),
        ("id,frame,x,y,w,h,score\n1,1,1,2,3,4,0.9\n", "column 1 is 'id'"),
        ('{"boxes": []}\n', "no rows of numbers"),
        ("1,-1,1,2,3,4,0.9\n" * 1001, "the limit is 1000"),
        ("1,-1,1,2,3,4,0.9\n".encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_file_names_the_cause(tmp_path, text, cause):
    path = tmp_path / "det.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(InputError, match=cause):
        DetectionFile(path)


def test_a_large_file_takes_little_more_than_its_size_in_memory(tmp_path):
    path = tmp_path / "det.txt"
    row = "{},-1,1359.12,413.27,120.26,362.77,0.9312,-1,-1,-1\n"
    path.write_text("".join(row.format(number // 20 + 1) for number in range(100_000)))
    tracemalloc.start()
    try:
        file = DetectionFile(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(file.at(5000).scores) == 20
    assert peak < 1.5 * path.stat().st_size
