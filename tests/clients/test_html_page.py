"""The HTML report in headless Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.families import server
from tests.support.recordings import Recording
from tests.support.traces import HOSTILE_NAMES, Trace, as_unicode, hostile_trace, model_trace

expect.set_options(timeout=60_000)


@pytest.fixture
def open_report(browser, khook, tmp_path):
    """Opens the page of a trace. In the end it must have had no error, and asked for nothing but itself."""
    page = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True)
    page.set_default_timeout(120_000)
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    address = (tmp_path / "report.html").as_uri()

    def open_(source):
        path = source.save(tmp_path / "t.json") if isinstance(source, Trace) else source
        khook("report", "--format", "html", path, "-o", "report.html")
        page.goto(address)
        return page

    yield open_
    page.close()
    assert (errors, requests) == ([], [address])


def names(page):
    return page.locator(".row > td:first-child").all_text_contents()


def choose(page, tab):
    page.locator("#tabs").get_by_text(tab, exact=True).click()


def open_everything(page):
    """The text of every table with its first rows open."""
    text = ""
    for tab in page.locator("#tabs button").all_text_contents():
        choose(page, tab)
        page.evaluate("[...document.querySelectorAll('.row')].slice(0, 12).forEach((row) => row.click())")
        text += page.locator("#table").text_content()
    return text


def test_the_charts_show_the_figures(open_report):
    page = open_report(model_trace())
    assert page.locator("#figures dd").all_text_contents()[:3] == ["21%", "624 \u00b5s", "18"]
    assert page.locator(".bar").first.locator("span").all_text_contents() == ["gemm_linear", "", "330 \u00b5s", "53%"]
    assert page.locator("#busy .busy").bounding_box()["width"] > 300
    assert "aten::mm" in page.locator("#roofline .point title").first.text_content()
    assert page.locator("#roofline .roof").count() > 0
    assert "3350 GB/s" in page.locator("#peaks").text_content()


def test_tables_sort_and_search(open_report):
    page = open_report(model_trace())
    choose(page, "Kernels")
    by_time = names(page)
    assert by_time[:3] == ["nvjet_tst_64x8", "rms_norm_kernel", "flash_fwd_kernel"]
    page.locator("th").get_by_text("GPU time").click()
    assert names(page) == by_time[::-1]
    page.locator("th").get_by_text("Name").click()
    assert names(page) == sorted(by_time)
    page.fill("#search", "KERNEL attention")
    assert names(page) == ["flash_fwd_kernel"]
    page.fill("#search", "(nothing")
    expect(page.locator("#more")).to_contain_text("Nothing matches")


def test_a_point_opens_its_row_with_arguments_kernels_and_stack(open_report):
    page = open_report(model_trace())
    page.locator("#roofline .point").first.click()
    for text in "bf16[4096,8192]  stride 1,4096", "nvjet_tst_64x8", "aten::linear", "model.py:33", "serve.py:10":
        expect(page.locator(".detail")).to_contain_text(text)
    page.locator(".row").press("Enter")
    expect(page.locator(".detail")).to_have_count(0)


def test_a_bucket_leads_to_its_kernels(open_report):
    page = open_report(model_trace())
    page.locator(".bar", has_text="attention").click()
    assert names(page) == ["flash_fwd_kernel"]


def test_a_familys_curve_shows_its_tiles_and_kernels(open_report, tmp_path):
    page = open_report(server(range(1, 513)).write(tmp_path / "a.khook"))
    tips = page.locator("#curve svg").first.locator(".mark title").all_text_contents()
    assert [tip.splitlines()[0] for tip in tips] == [
        f"T = {sizes}: {each} \u00b5s each"
        for sizes, each in [("1-64", 115), ("65-128", 229), ("129-256", 459), ("257-384", 688), ("385-512", 918)]
    ]
    marks = page.locator("#curve svg").first.locator(".mark").all()
    heights = [float(mark.get_attribute("cy")) for mark in marks]
    assert heights == sorted(set(heights), reverse=True)
    assert [mark.get_attribute("fill") == marks[0].get_attribute("fill") for mark in marks] == [True] + [False] * 4
    assert page.locator("#curve .legend").text_content() == "gemm_tile64gemm_tile128"

    page.locator("#curve-choice").select_option(index=1)
    expect(page.locator("#curve .mark title").first).to_contain_text("57.3 \u00b5s each")
    page.locator(".row").first.click()
    expect(page.locator(".detail .mark")).to_have_count(10)
    assert "NaN" not in page.locator("main").inner_html()
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_without_a_size_that_moves_there_is_no_curve(open_report):
    expect(open_report(model_trace()).locator("#curve-card")).to_be_hidden()


def test_hostile_names_stay_text(open_report):
    page = open_report(hostile_trace())
    assert names(page)[::-1] == [as_unicode(name) for name in HOSTILE_NAMES]
    assert HOSTILE_NAMES[3] in open_everything(page)
    assert (page.locator("img").count(), page.title()) == (0, "khook: t.json")


def test_a_run_without_times_shows_them_as_unknown(open_report):
    trace = Trace()
    trace.launch("kernel", 10, 0, 0)
    page = open_report(trace)
    assert page.locator("#figures dd").all_text_contents()[:3] == ["-", "-", "1"]
    assert "NaN" not in page.locator("main").inner_html() + open_everything(page)


def test_nodes_of_graphs_timed_whole_do_not_pass_for_timed(open_report, tmp_path):
    made = Recording(timer=2)
    graph = made.graph(3)
    for name in ("first", "second", "third"):
        made.kernel(name, 5, graph=graph)
    made.site("graph", launched=5, ns=500, graph=graph)
    made.kernel("eager", 5, ns=100)
    page = open_report(made.write(tmp_path / "a.khook"))
    figures = dict(zip(*(page.locator(f"#figures {tag}").all_text_contents() for tag in ("dt", "dd")), strict=True))
    assert (figures["Timed"], figures["In graphs timed whole"]) == ("25%", "75%")


@pytest.mark.parametrize("name", ["b200_vllm_eager.json.gz", "nsys_h100_2gpu.sqlite.gz"])
def test_real_traces_fit_a_phone_and_show_no_hole(name, open_report, shared_data):
    page = open_report(shared_data / "traces" / name)
    text = page.locator("main").inner_html() + open_everything(page)
    assert not [word for word in ("NaN", "Infinity", ">undefined<", "[object") if word in text]
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
