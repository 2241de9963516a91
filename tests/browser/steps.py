"""What people do on the pages."""

import re

from playwright.sync_api import expect

PASSWORD = "a long enough phrase"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def create_first_account(page, site):
    page.goto(site.link)
    page.get_by_label("Name").fill("Ada")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Create the account")


def open_study(page, preset="Three listeners", **fields):
    """From any of the corpus's pages. Returns the invitation link."""
    follow(page, "Studies")
    page.locator(".tile:not(:has(progress))").filter(
        has=page.get_by_text(preset, exact=True)
    ).click()
    for name, value in fields.items():
        page.locator(f"[name={name}]").fill(str(value))
    press(page, "Open the study")
    return page.get_by_label("Invitation link").input_value()


def join(page, link, name):
    page.goto(link)
    page.get_by_label("Name or worker ID").fill(name)
    press(page, "Join")
    press(page, "I agree, start")
    return page


def hear(page):
    """Wait until the clip has played, and return its assignment's token."""
    expect(page.locator("#booth")).to_have_class(re.compile("heard"))
    return page.locator("#booth").get_attribute("data-clip")
