import pytest

from headrace._suites.loader.data.early_check import check_holds_images


def test_an_equals_sign_in_a_folders_name_does_not_change_the_remedy(tmp_path):
    (folder := tmp_path / "split=train").mkdir()
    with pytest.raises(ValueError, match="give a folder, tar or zip"):
        check_holds_images(folder)


@pytest.mark.parametrize("rows", ["left,right\na.jpg,b.jpg", "image\na.jpg", "age\n1"])
def test_a_table_that_needs_an_argument_of_scan_says_that_the_race_takes_none(tmp_path, rows):
    (table := tmp_path / "t.csv").write_text(rows)
    with pytest.raises(ValueError, match="the race takes no such setting"):
        check_holds_images(table)
