import seenit
from docs import api_reference


def test_the_page_is_current():
    assert api_reference.PAGE.read_text(encoding="utf-8") == api_reference.page(), "run `make docs`"


def test_plumbing_is_named_only_at_the_end():
    entries, _, plumbing = api_reference.PAGE.read_text(encoding="utf-8").partition("## Plumbing")
    assert "#### db.add\n" in entries and "#### db.places.learn\n" in entries
    for name in ("preparer", "settle", "commit"):
        assert f"{name}(" not in entries and f"`db.{name}`" in plumbing
        assert callable(getattr(seenit.Collection, name))


def test_every_export_has_an_entry():
    listed = {name for names in api_reference.SECTIONS.values() for name in names.split() if ":" not in name}
    assert listed == {*seenit.__all__, "open"}
