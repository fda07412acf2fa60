import seenit
from docs import api_reference


def test_the_page_is_current():
    assert api_reference.PAGE.read_text(encoding="utf-8") == api_reference.page(), "run `make docs`"


def test_every_export_has_an_entry():
    listed = {name for names in api_reference.SECTIONS.values() for name in names.split() if ":" not in name}
    assert listed == {*seenit.__all__, "open"}
