import json

import pytest

from pentad import InputError
from pentad.crawling.page_store import open_json_lines_store
from tests.support.paths import FIXTURES_DIRECTORY


def test_store_appends_only_new_pages_to_format_1_file(tmp_path):
    stored_bytes = (FIXTURES_DIRECTORY / "pages-format-1.jsonl").read_bytes()
    first_page, second_page = map(json.loads, stored_bytes.splitlines())
    path = tmp_path / "pages.jsonl"
    path.write_bytes(stored_bytes.rstrip())
    new_page = {**first_page, "url": "a", "text": "b"}
    with open_json_lines_store(path) as store:
        assert not store.add_page({**first_page, "url": "new"})
        assert not store.add_page({**first_page, "text": "new"})
        assert store.add_page(new_page)
    assert list(map(json.loads, path.read_bytes().splitlines())) == [first_page, second_page, new_page]


def test_store_rejects_unrelated_file_without_modifying_it(tmp_path):
    path = tmp_path / "pages.jsonl"
    path.write_text("my notes")
    with pytest.raises(InputError, match="row 1: not a crawled page"), open_json_lines_store(path):
        pass
    assert path.read_text() == "my notes"


def test_store_is_not_empty_after_its_first_page(tmp_path):
    with open_json_lines_store(tmp_path / "pages.jsonl") as store:
        assert store.is_empty()
        store.add_page({"url": "a", "text": "b"})
        assert not store.is_empty()
