import json
import shutil

import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")

XSS_PAYLOAD = "<img src=x onerror=alert(1)>"
TOKEN = "a-token-of-some-length"
CREATE_DATA_TRANSFER_SCRIPT = """text => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "帖子.csv"));
  return dataTransfer;
}"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser):
    """A page that fails the test on a script error, a request to another host, or text that is parsed as HTML."""
    with browser.new_context() as context:
        page = context.new_page()
        script_errors, request_urls = [], []
        page.on("pageerror", lambda error: script_errors.append(error))
        page.on("request", lambda request: request_urls.append(request.url))
        yield page
        assert script_errors == []
        assert [url for url in request_urls if "//127.0.0.1:" not in url] == []
        assert page.locator("img").count() == 0


def submit_form(page, server, model_name, **values):
    """Opens the form of `model_name`, and submits `values`, or the model's example if there are none."""
    page.goto(f"http://127.0.0.1:{server.port}/#{model_name}")
    expect(page.locator("#model-name")).to_have_text(model_name)
    for name, value in values.items():
        page.fill(f"[name={name}]", value)
    page.click("#submit-button" if values else "#example-button")


def test_sentiment_view_shows_label_and_attribution(page, server):
    text = f"😀😀{XSS_PAYLOAD}今天太开心了"
    submit_form(page, server, "sentiment-model", text=text)
    (expected,) = server.predict("sentiment-model", signature_name="explain", instances=[text])
    expect(page.locator(".prediction")).to_contain_text(expected["predicted"])
    expect(page.locator("#result .text")).to_have_text(text)
    _, start, end = max(zip(expected["weights"], expected["starts"], expected["ends"], strict=True))
    expect(page.locator("mark[style='--opacity: 1;']")).to_have_text(text[start:end])
    expect(page.locator("#sample-warning")).to_be_visible()


def test_headline_view_lists_candidates(page, server):
    text = "Polis menahan tiga lelaki di Taman Zamrud semalam."
    submit_form(page, server, "headline-model", text=text)
    inputs = {"text": [text], "candidates": 3, "max_words": 20}
    outputs = server.predict("headline-model", signature_name="candidates", inputs=inputs)
    expected = [headline for headline in outputs["headline"][0] if headline]
    assert expected
    expect(page.locator("#result li b")).to_have_text(expected)


def test_relation_views_show_graph_and_single_pair(page, server):
    submit_form(page, server, "relation-model", text=f"张伟的妻子是李娜，{XSS_PAYLOAD}")
    expect(page.locator("g.person text")).to_have_text(["张伟", "李娜"])
    page.click("g.edge text")
    expect(page.locator(".graph aside")).to_contain_text(XSS_PAYLOAD)
    page.click("text=One pair")
    page.click("#example-button")
    expect(page.locator(".prediction")).to_contain_text("夫妻")


def test_knowledge_graph_views_show_rankings_and_row_errors(page, server):
    submit_form(page, server, "links-model", head="Yorick Aldervane", relation="speaks")
    instance = {"head": "Yorick Aldervane", "relation": "speaks", "tail": ""}
    (expected,) = server.predict("links-model", instances=[instance])
    expect(page.locator("#result td:nth-child(2)")).to_have_text(expected["answers"])
    submit_form(page, server, "alignment-model")
    expect(page.locator("#result td").first).to_have_text("1")
    submit_form(page, server, "alignment-model", entity=XSS_PAYLOAD)
    expect(page.locator("#error")).to_contain_text(XSS_PAYLOAD)


def test_dropped_file_downloads_as_workbook(page, server):
    page.goto(f"http://127.0.0.1:{server.port}/#sentiment-model")
    expect(page.locator("#drop-zone")).to_be_visible()
    data_transfer = page.evaluate_handle(CREATE_DATA_TRANSFER_SCRIPT, "id,text\n007,太开心了\n")
    with page.expect_download(timeout=60_000) as download:
        page.dispatch_event("#drop-zone", "drop", {"dataTransfer": data_transfer})
    assert download.value.suggested_filename == "帖子-results.xlsx"
    with download.value.path().open("rb") as file:
        header, row = openpyxl.load_workbook(file).active.values
    assert header == ("id", "text", "predicted", "probability")
    assert row[:3] == ("007", "太开心了", "正面")


def test_token_is_required_except_for_page_and_health(page, start_server, save_toy_model, tmp_path):
    with start_server(save_toy_model(tmp_path / "toy", has_metadata=False), token=TOKEN) as server:
        for path in ["/", "/health"]:
            assert server.send_request(path).status == 200
        for path in ["/models", "/metrics", "/v1/models/toy", "/files/toy"]:
            assert server.send_request(path).status == 401
        page.goto(f"http://127.0.0.1:{server.port}/")
        page.fill("#token", "wrong")
        page.click("text=Open")
        expect(page.locator("#error")).to_have_text("The token is invalid.")
        page.fill("#token", TOKEN)
        page.click("text=Open")
        page.click("text=serving_default")
        page.fill("[name=text]", json.dumps([XSS_PAYLOAD]))
        page.click("#submit-button")
        expect(page.locator("#result")).to_contain_text(f"{XSS_PAYLOAD}!")
