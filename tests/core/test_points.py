import pytest

from skycount_core.points import read_points
from skycount_core.tables import TableError

CLEAN = "file,x,y,species\na.jpg,10.5,20,yak\na.jpg,30,40,yak\nb.jpg,,,\n"


@pytest.fixture
def read(tmp_path):
    for name in ("a.jpg", "day 2/b.jpg", "unnamed.jpg"):
        (tmp_path / "pictures" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pictures" / name).touch()

    def read(text):
        (tmp_path / "marks.csv").write_text(text, "utf-8")
        return {
            one.path.name: one.points(100, 50) for one in read_points(tmp_path / "marks.csv", tmp_path / "pictures")
        }

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffYak count\n\nFile;X;Y;Species\nA.JPG;10,5;20;yak\n\nA.JPG;30;40; Yak\nb.jpg;NA;NA;yak\n",
        "label\ty\tx\timage\nyak\t20\t10.5\tC:\\old\\a.jpg\nyak\t40\t30\ta\nyak\t40\t30\ta.jpg\n\t\t\tday 2/b.jpg\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    assert read(text) == {"a.jpg": [(10.5, 20, "yak"), (30, 40, "yak")], "b.jpg": []}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "a.jpg,20,70,yak\n", "line 5: the mark at 20, 70 lies outside a.jpg, which is 100 x 50 px"),
        (CLEAN + "c.jpg,1,1,yak\nd.jpg,,,\n", "line 5: its picture c.jpg is missing.*1 more"),
        (CLEAN + "a.jpg,20,,yak\n", "line 5: a mark needs x, y and a species"),
        (CLEAN + "a.jpg,20,7,\n", "line 5: a mark needs x, y and a species"),
        (CLEAN + ",20,7,yak\n", "line 5: the row names no file"),
        (CLEAN + 'a.jpg,20,7,"yak, wild"\n', "no comma"),
        ("file,x,y\na.jpg,1,2\n", "no column named species"),
        ("file,x,y,species\na.jpg,.1,.2,yak\na.jpg,.3,.4,yak\na.jpg,.5,.6,yak\n", "give them in pixels"),
    ],
)
def test_faults_are_named(read, text, cause):
    with pytest.raises(TableError, match=cause):
        read(text)
