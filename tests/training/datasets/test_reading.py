import json
import shutil
from functools import partial

import pytest
from PIL import Image

from skycount_training.datasets import DatasetError, list_pictures, read_dataset, read_split
from tests.training.datasets.formats import (
    NAMES,
    oriented_row,
    outline_row,
    write_coco,
    write_picture,
    write_text,
    write_voc,
    write_yolo,
)

SPLITS = {
    "train": {"a": [("seal", (10, 20, 50, 40)), ("gull", (150, 60, 170, 90))], "empty": []},
    "val": {"b": [("seal", (100, 10, 130, 30))]},
    "test": {"c": [("gull", (20, 20, 40, 40))]},
}
WRITERS = {
    "boxes": write_yolo,
    "outlines": partial(write_yolo, row=outline_row),
    "oriented boxes": partial(write_yolo, row=oriented_row),
    "coco": write_coco,
    "voc": write_voc,
}


def labels_of(species, tiles):
    return {
        tile.name.partition(".")[0]: [
            (species[kind], tuple(round(edge) for edge in box))
            for kind, box in zip(tile.species, tile.xyxy_px.tolist(), strict=True)
        ]
        for tile in tiles
    }


def assert_clean_result(path):
    dataset = read_dataset(path)
    assert list(dataset.species) == NAMES
    assert labels_of(dataset.species, dataset.train) == SPLITS["train"]
    assert labels_of(dataset.species, dataset.val) == SPLITS["val"]


def faults_of(path):
    with pytest.raises(DatasetError) as caught:
        read_dataset(path)
    faults = caught.value.details or [str(caught.value)]
    assert faults[0] in str(caught.value)
    return [fault.replace(f"{path}/", "") for fault in faults]


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_every_format_gives_the_same_tiles(tmp_path, write):
    assert_clean_result(write(tmp_path, SPLITS))
    assert labels_of(*read_split(tmp_path, "test")) == SPLITS["test"]


@pytest.mark.parametrize("write", [write_yolo, write_coco, write_voc])
def test_reading_for_training_never_opens_the_test_split(tmp_path, write):
    write(tmp_path, SPLITS)
    for path in [*tmp_path.rglob("c.*"), *tmp_path.rglob("*test2024.json")]:
        path.write_bytes(b"\xff broken")
    assert_clean_result(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1 0.15 0.3 0.2 0.2\r\n\r\n0 0.8 0.75 0.1 0.3\r\n",
        "# seals\n1.0\t1.5e-1\t.3\t.2\t.2\n  0 0.8 0.75 0.1 0.3  ",
        "1 0,15 0,3 0,2 0,2\n0;0,8;0,75;0,1;0,3",
        "1,0.15,0.3,0.2,0.2\n0, 0.8, 0.75, 0.1, 0.3",
        "1 0.15 0.3 0.2 0.2 0.97\n0 0.8 0.75 0.1 0.3\n0 0.8 0.75 0.1 0.3",
    ],
)
def test_yolo_rows_as_people_save_them_give_the_clean_result(tmp_path, text):
    (write_yolo(tmp_path, SPLITS) / "labels/train/a.txt").write_bytes(text.encode())
    assert_clean_result(tmp_path)


def test_a_roboflow_export_is_read_despite_its_paths(tmp_path):
    write_yolo(tmp_path / "made", SPLITS)
    for split, folder in (("train", "train"), ("val", "valid")):
        for kind in ("images", "labels"):
            shutil.copytree(tmp_path / "made" / kind / split, tmp_path / "export" / folder / kind)
    write_text(tmp_path / "export/data.yaml", "train: ../train/images\nval: ../valid/images\nnames: {1: seal, 0: gull}")
    assert_clean_result(tmp_path / "export/data.yaml")


def test_lists_of_pictures_from_another_machine_and_upper_case_suffixes_are_read(tmp_path):
    write_yolo(tmp_path, SPLITS)
    (tmp_path / "labels/val/b.txt").rename(tmp_path / "labels/val/b.TXT")
    (tmp_path / "labels/train/empty.txt").unlink()
    write_text(tmp_path / "train.txt", "D:\\seals\\images\\train\\a.png\n./images/train/empty.png\n")
    write_text(tmp_path / "data.yaml", "path: /gone\ntrain: train.txt\nValid: [images/val]\nnames: [gull, seal]")
    assert_clean_result(tmp_path)


def test_a_folder_of_pictures_with_labels_beside_them_has_some_held_out(tmp_path):
    for number in range(20):
        write_picture(tmp_path / f"DJI_{number:04}.JPG")
        write_text(tmp_path / f"DJI_{number:04}.txt", "1 0.5 0.5 0.1 0.1")
    write_text(tmp_path / "classes.txt", "dog\nharbour seal\n")
    dataset = read_dataset(tmp_path)
    assert (dataset.species, len(dataset.train), len(dataset.val)) == (("harbour seal",), 17, 3)
    assert dataset.notes == (
        "3 of 20 pictures were held out for validation",
        "left out, having no training label: dog",
    )


def test_namesakes_in_several_flights_each_get_their_own_labels(tmp_path):
    for flight, labels in SPLITS.items():
        write_voc(tmp_path / f"flight {len(flight)}", {"all": {"DJI_0001": next(iter(labels.values()))}})
    pictures = list_pictures(tmp_path, ["train"]).splits["train"]
    found = {picture.path.parts[-3]: [species for species, _ in picture.labels] for picture in pictures}
    assert found == {"flight 5": ["seal", "gull"], "flight 3": ["seal"], "flight 4": ["gull"]}


def test_every_bad_yolo_label_is_reported_with_its_file_and_line(tmp_path):
    write_yolo(tmp_path, SPLITS)
    rows = [
        "0 0.5 0.5 0.1 0.1",
        "",
        "2 0.5 0.5 0.1 0.1",
        "0 120 40 20 20",
        "0 0.5 nan 1 1",
        "0 0.5 0.5",
        "1 .5 .5 0 .1",
    ]
    write_text(tmp_path / "labels/train/a.txt", "\n".join(rows))
    (tmp_path / "images/val/b.png").unlink()
    assert faults_of(tmp_path) == [
        "labels/train/a.txt:3: unknown class 2; the classes run from 0 to 1",
        "labels/train/a.txt:4: the box is out of range: it must lie between 0 and 1",
        "labels/train/a.txt:5: 'nan' is not a number",
        "labels/train/a.txt:6: expected a class and then x y width height, or pairs of x y, but found 2 values",
        "labels/train/a.txt:7: the box has no area, or a negative side",
        "labels/val/b.txt:1: its picture is missing from images/val",
    ]


def test_every_bad_coco_label_is_reported_with_its_file_and_line(tmp_path):
    path = write_coco(tmp_path, SPLITS) / "annotations/instances_train2024.json"
    document = json.loads(path.read_text())
    document["annotations"][0]["category_id"] = 3
    document["annotations"][1]["bbox"][0] = 900
    path.write_text(json.dumps(document).replace('{"image_id"', '\n{"image_id"'))
    (tmp_path / "train2024/empty.png").unlink()
    assert [fault.removeprefix("annotations/instances_train2024.json:") for fault in faults_of(tmp_path)] == [
        "1: images[1]: its picture empty.png is missing",
        "2: annotations[0]: unknown class 3",
        "3: annotations[1]: the box is out of range: it must lie within 200 x 100 px",
    ]


def test_every_bad_voc_label_is_reported_with_its_file_and_line(tmp_path):
    path = write_voc(tmp_path, SPLITS) / "Annotations/a.xml"
    path.write_text(path.read_text().replace("seal", "sael").replace("<xmax>170", "<xmax>far"))
    write_text(tmp_path / "classes.txt", "Gull\nseal")
    write_text(tmp_path / "Annotations/empty.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation/>')
    write_text(tmp_path / "Annotations/b.xml", "<annotation>\n<object></annotation>")
    assert faults_of(tmp_path) == [
        "Annotations/a.xml:4: unknown class 'sael'; the classes are Gull, seal",
        "Annotations/a.xml:5: 'far' is not a number",
        "Annotations/empty.xml:1: XML entities are not allowed",
        "Annotations/b.xml:2: not valid XML: mismatched tag",
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("images/train/a.png", "not a picture", "images/train/a.png: not a JPEG"),
        ("data.yaml", "names: [a\ntrain: b", "data.yaml:2: not valid YAML"),
        ("data.yaml", "train: images/train", "`names` must list the classes"),
        ("data.yaml", "train: nowhere\nnames: [a]", "`train` names nowhere, which does not exist"),
    ],
)
def test_a_broken_file_is_named(tmp_path, name, text, cause):
    write_text(write_yolo(tmp_path, SPLITS) / name, text)
    assert cause in faults_of(tmp_path)[0]


def test_pictures_without_any_labels_are_not_taken_as_empty_ground(tmp_path):
    shutil.rmtree(write_yolo(tmp_path, SPLITS) / "labels/val")
    assert "no label files" in faults_of(tmp_path)[0]


def test_labels_drawn_on_a_picture_that_its_tags_turn_are_refused(tmp_path):
    write_voc(tmp_path, SPLITS)
    (tmp_path / "JPEGImages/a.png").unlink()
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.new("RGB", (200, 100)).save(tmp_path / "JPEGImages/a.jpg", exif=tags)
    assert "labels are for 200 x 100 px, but upright it is 100 x 200" in faults_of(tmp_path)[0]


def test_the_real_validation_tiles_are_read_whole(real_data):
    species, tiles = read_split(real_data("tiles"), "val")
    assert species == ("seal", "gull", "sheep")
    assert (len(tiles), sum(not len(tile.species) for tile in tiles)) == (283, 55)
    assert sum(len(tile.species) for tile in tiles) == 2085
