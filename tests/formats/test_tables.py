"""Tables as people save them give the same result as a clean one, or a message with the row and the cause."""

import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelfind.errors import InputError
from reelfind.formats import grids, tables
from reelfind.formats.examples import read_examples
from reelfind.formats.topics import read_topics
from reelfind.types import Box, Example, Sample, Topic

HEADER = "file,start,end,label\n"


def saved(folder, content, name="examples.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def expected(folder):
    return [
        Example(folder / "day/a.mp4", 4.5, 75.25, "walk"),
        Example(folder / "b.mp4", 1234.5, 3700, "café"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "day/a.mp4,4.5,75.25,walk\nb.mp4,1234.5,3700,café",
        "\ufefffile;start;end;label\r\nday\\a.mp4;4,5;75,25;walk\r\nb.mp4;1.234,5;3700;café\r\n\x1a",
        HEADER + "day/a.mp4\0,4.5,75.25,walk\0\nb.mp4,1234.5,3700,café",
        "sep=;\nfile;start;end;label\nday/a.mp4;4.5;75.25;walk\nb.mp4;1'234.5;3 700;cafe\u0301\n",
        "Label\tEnd (s)\tSTART_TIME\tVideo\nwalk\t1:15.25\t00:00:04,500\t./day/a.mp4\n"
        "café\t1:01:40\t20:34.5\tb.mp4\n",
        "Study 4, room B\n\n, file , start , end , label ,note\n,,,\n"
        ', day/a.mp4 , 4.5 s, 75.25 ,"walk","a, b\nc"\n'
        '# checked\n, file , start , end , label ,note\n,b.mp4,"1,234.5",1:01:40 AM,café\u00a0\n,,,,\n',
        f"```csv\n{HEADER},(ms),[ms],-\nday/a.mp4,4500,75250,walk\nb.mp4,1234500,3700000,café\nTotal,1,2,\n```",
        HEADER.replace("\n", "\r") + 'day/a.mp4,"4,5","75,25",walk\rb.mp4,"1234,5","3,7E+03",café\r',
    ],
)
def test_ways_to_save_examples(tmp_path, text):
    assert read_examples(saved(tmp_path, text)) == expected(tmp_path)


def test_other_numbers_settle_what_a_mark_means(tmp_path):
    path = saved(tmp_path, "file;start;end;label\na;1.204,5;1.300;walk\na;\uff14\uff0c\uff15;5,125;walk")
    assert [(one.start, one.end) for one in read_examples(path)] == [(1204.5, 1300), (4.5, 5.125)]


@pytest.mark.parametrize("odd", ["WALK", "walk.", "\uff57alk"])
def test_of_equally_common_spellings_the_plain_one_wins(tmp_path, odd):
    examples = read_examples(saved(tmp_path, f"{HEADER}a.mp4,1,2,{odd}\na.mp4,3,4,walk\n"))
    assert [example.label for example in examples] == ["walk", "walk"]


def test_thumos_text_with_old_mac_line_ends(tmp_path):
    examples = read_examples(saved(tmp_path, "a 1 2\rb 3 4\r", "Jump_val.txt"))
    assert [(example.start, example.label) for example in examples] == [(1, "Jump"), (3, "Jump")]


def test_labels_typed_in_several_ways_are_one(tmp_path):
    labels = ["Walk", "walk", "walk.", "walk\0", "walk", "s", "S"]
    path = saved(tmp_path, HEADER + "".join(f"a,1,2,{label}\n" for label in labels))
    assert [one.label for one in read_examples(path)] == [*["walk"] * 5, "s", "S"]


def workbook(path, rows, formats=()):
    book = openpyxl.Workbook()
    book.active.append(["Notes come first"])
    sheet = book.create_sheet("Bouts")
    for row in (["Study 4"], [], HEADER.strip().split(","), *rows):
        sheet.append(row)
    for cell, shown in formats:
        sheet[cell].number_format = shown
    book.save(path)
    return path


def test_workbook_with_time_cells(tmp_path):
    rows = [
        ["day/a.mp4", datetime.time(0, 0, 4, 500_000), datetime.timedelta(seconds=75.25), "walk"],
        ["b.mp4", "1234.5", 3700, "café"],
        [7, 1, 90_000 / 86_400, 2],
    ]
    found = read_examples(workbook(tmp_path / "a.xlsx", rows, [("C6", "h:mm:ss")]))
    assert found == [*expected(tmp_path), Example(tmp_path / "7", 1, 90_000, "2")]
    assert found[1].origin == "a.xlsx, sheet Bouts, row 5"


def test_time_cell_without_seconds_is_ambiguous(tmp_path):
    path = workbook(tmp_path / "a.xlsx", [["a.mp4", 0, datetime.time(1, 30), "walk"]], [("C4", "h:mm")])
    with pytest.raises(InputError, match="row 4: the end 1:30 could be hours and minutes"):
        read_examples(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "\na.mp4,5,4,walk", "row 3: it ends at 4 s, before it starts at 5 s"),
        (HEADER + "a.mp4,-1,4,walk", "row 2: it starts at -1 s"),
        (HEADER + "a.mp4,1,,walk", "row 2: the end is empty"),
        (HEADER + "a.mp4,1,2", "row 2: the label is empty"),
        (HEADER + "a.mp4,1,inf,walk", "'inf' is not a number"),
        (HEADER + "a.mp4,1,00:61:02,walk", "is not seconds, HH:MM:SS.mmm or"),
        (HEADER + "a.mp4,1,5,2,5,walk", "row 2: it has more cells than the header"),
        (HEADER + 'a.mp4,1,"1,234",walk', "could be 1234 or have three decimals"),
        ("file;start;end;label\na.mp4;0,5;1.234;walk", "could be 1234 or have three decimals"),
        ("file;start;end;label\na.mp4;1;1.234;walk", "could be 1234 or have three decimals"),
        (HEADER + 'a.mp4,1,2,"walk\nb.mp4,1,2,walk\n', "row 2: a quotation mark is left open"),
        ("file,start,start,end,label\na,1,2,3,b", "two columns are named start"),
        ("file,start,label\na,1,b", "no column named end"),
        (HEADER, "no rows"),
        pytest.param(HEADER + "," * 2_000_000, "too long a line", id="endless line"),
        ("", "is empty. It needs a header row"),
        ("file,start,duration\na,1,2", r"no column named label\."),
        ((HEADER + "a.mp4,1,2,café").encode("cp1252"), "line 2: this is not UTF-8"),
        ("file\tstart\tend\tlabel\r\n".encode("utf-16"), 'Save it as "CSV UTF-8" or as xlsx'),
    ],
)
def test_wrong_examples(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_examples(saved(tmp_path, content))


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.eaf", "a.boris", "a.boris.gz", "a.json"])
def test_content_of_another_kind_and_missing_files(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read_examples(tmp_path / name)
    with pytest.raises(InputError, match=name):
        read_examples(saved(tmp_path, "[1]", name))


def test_limits(tmp_path, monkeypatch):
    path = saved(tmp_path, HEADER + "a.mp4,1,2,walk\n" * 11)
    monkeypatch.setattr(tables, "MOST_ROWS", 11)
    assert len(read_examples(path)) == 11
    monkeypatch.setattr(tables, "MOST_ROWS", 10)
    with pytest.raises(InputError, match="limit of 10 rows"):
        read_examples(path)
    book = workbook(tmp_path / "a.xlsx", [["a" * 30_000, 1, 2, "walk"]])
    monkeypatch.setattr(grids, "MOST_BYTES", book.stat().st_size)
    with pytest.raises(InputError, match="more than the limit"):
        read_examples(book)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(0, 10**8),
            st.integers(0, 10**6),
            st.from_regex(r'[a-zé][a-z,;"|.]{0,6}', fullmatch=True),
        ),
        min_size=1,
        max_size=5,
    ),
    dialect=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("|", ".")]),
    order=st.permutations(range(4)),
    as_clock=st.booleans(),
    title=st.sampled_from(["", "\ufeff", "Mice; day 1, cage 2\n\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_dialect_gives_the_same_examples(
    tmp_path_factory, rows, dialect, order, as_clock, title, quoting
):
    def time(ms):
        whole = f"{ms // 3_600_000}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}" if as_clock else ms // 1000
        return f"{whole}{dialect[1]}{ms % 1000:03}"

    folder, text = tmp_path_factory.getbasetemp(), io.StringIO()
    cells = [
        ("File", "Start", "End", "Label"),
        *(("a.mp4", time(a), time(a + b), label) for a, b, label in rows),
    ]
    csv.writer(text, delimiter=dialect[0], quoting=quoting).writerows(
        [row[at] for at in order] for row in cells
    )
    found = read_examples(saved(folder, title + text.getvalue()))
    assert found == [Example(folder / "a.mp4", a / 1000, (a + b) / 1000, label) for a, b, label in rows]


@pytest.fixture
def pictures(tmp_path):
    (tmp_path / "logos").mkdir()
    return [saved(tmp_path, "-", f"logos/{name}.png") for name in "abm"]


def test_topics(tmp_path, pictures):
    text = (
        "Topic;Image;X;Y;Width;Height;Mask;Text\n"
        "acme;logos/a.png;1,5;2;30;40;;\n"
        "kite;;;;;;;a red kite\n"
        "acme;C:\\Users\\me\\logos\\b.png;NA;NA;NA;NA;logos\\m.png;the acme logo\n"
    )
    samples = Sample(pictures[0], Box(1.5, 2, 30, 40)), Sample(pictures[1], None, pictures[2])
    assert read_topics(saved(tmp_path, text)) == [
        Topic("acme", samples, "the acme logo"),
        Topic("kite", (), "a red kite"),
    ]
    assert read_topics(saved(tmp_path, "topic,text\nkite,a kite")) == [Topic("kite", (), "a kite")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,logos/a.png,1,2,,4", "the box has no width"),
        ("a,logos/a.png,1,2,0,4", "above 0"),
        ("a,logos/z.png", "there is no image"),
        (",logos/a.png", "the topic is empty"),
        ("a,,,,,,", "neither an image nor text"),
        ("a,,1,2,3,4,words", "but no image"),
        ("a,,,,,,other words", "already has the text"),
    ],
)
def test_wrong_topics(tmp_path, pictures, row, message):
    with pytest.raises(InputError, match=f"row 3: .*{message}"):
        read_topics(saved(tmp_path, f"topic,image,x,y,width,height,text\na,,,,,,words\n{row}"))


def test_a_topic_may_be_named_total(tmp_path, pictures):
    text = "topic,image,x,text\nkite,,,a kite\nTotal,,,a fuel brand\nSum,logos/a.png,,\nTotal,,7,"
    assert [topic.name for topic in read_topics(saved(tmp_path, text))] == ["kite", "Total", "Sum"]


def test_a_box_by_its_corners_is_not_passed_over(tmp_path):
    with pytest.raises(InputError, match="row 2: the box has no width or height"):
        read_topics(saved(tmp_path, "topic,image,xmin,ymin,xmax,ymax\na,a.jpg,1,2,30,40"))
