"""Reading a page's data without a browser, and its cards in one."""

import csv
import json
import re

from pulsepath.lake.store import open_store
from pulsepath.report import write_report
from pulsepath.report.cards import OUTDATED

MARKUP = "<img src=x onerror=alert(1)>{b}'</script>"


def report_of(project, user_id=None):
    return write_report(open_store(project.lake), user_id, config=project.config)


def data_of(page):
    def part(name, hook=None):
        return json.loads(re.search(rf'id="{name}">(.*?)</script>', page, re.DOTALL)[1], object_hook=hook)

    columns = part("columns")
    return part("page", lambda value: columns[value["column_number"]] if "column_number" in value else value)


def content(page):
    """All that the page says and holds, without its scripts and styles."""
    text = page[page.index("<body>") : page.index("</footer>")] + json.dumps(data_of(page), ensure_ascii=False)
    assert OUTDATED not in text
    return text


def body(page, card, who=None):
    data = data_of(page)
    found = data["cards"][card]
    return found["views"][who or data["subjects"][0]["key"]] if "views" in found else found["body"]


def series(page, card, who=None):
    """A chart's first plot, as {series: {x: value}}."""
    plot = body(page, card, who)["plots"][0]
    return {one["name"]: dict(zip(plot["x"], one["values"], strict=True)) for one in plot["series"]}


def card(page, name):
    return page.locator(f"[data-card={name}]")


def shown_rows(page, name):
    return (
        card(page, name).locator("tbody tr").evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent))")
    )


def drawn(page, name):
    """What ECharts holds for a card, as {series: [values]}."""
    script = """chart => Object.fromEntries(echarts.getInstanceByDom(chart).getOption().series
        .filter(({ type }) => type !== "custom").map(({ name, data }) => [name, data.map(point => point[1])]))"""
    return card(page, name).locator(".chart").evaluate(script)


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def each_section(page):
    for link in page.locator("nav a").all():
        link.click()
        yield page.locator(f"section[data-section={link.get_attribute('data-to')}]:visible").element_handle()
