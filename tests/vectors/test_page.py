"""The Vectors tab."""

import numpy as np
from playwright.sync_api import expect


def choose(page, button, path):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(path)


def test_a_visitor_adds_searches_and_removes_vectors(page, serve, local, tmp_path):
    rows, first = np.random.default_rng(0).standard_normal((100, 32)), 2**62 + 1
    for name, array in {"rows": rows, "ids": first + np.arange(100), "queries": rows[[7, 8]]}.items():
        np.save(tmp_path / f"{name}.npy", array)
    answers, typed = page.locator(".neighbours"), page.get_by_label("An id, or the numbers")
    page.goto(f"{serve()}/#/vectors")

    choose(page, "Add vectors", tmp_path / "rows.npy")
    page.get_by_label("Set: one that exists").fill("<i>clips</i>")
    page.get_by_label("An id for each row").set_input_files(tmp_path / "ids.npy")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_label("Set", exact=True)).to_have_text("<i>clips</i>")

    choose(page, "Search by file", tmp_path / "queries.npy")
    expect(answers).to_contain_text([f"Row 0{first + 7}0 bits", f"Row 1{first + 8}0 bits"])
    typed.fill(str(rows[9]).replace("\n", ""))
    typed.press("Enter")
    expect(answers).to_contain_text([f"Your vector{first + 9}0 bits"])

    answers.get_by_role("button").first.click()
    answers.get_by_role("button", name="Remove").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("99 codes of 32 bits")).to_be_visible()
    assert first + 9 not in local.vectors.search(rows[9], "<i>clips</i>")[0].ids

    page.get_by_label("Remove this set").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Search your own embeddings")).to_be_visible()
