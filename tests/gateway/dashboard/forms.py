"""Reads a page's rows, and submits its forms with the fields that a browser would send."""


def rows(answer):
    """Return the rows of a page's long list, by name."""
    return {row["aria-label"]: row for row in answer.page.select("#list li.entry")}


def words(row):
    """Return what a row shows before it is unfolded."""
    parts = row.select(":scope > :not(details)")
    return " ".join(part.get_text(" ", strip=True) for part in parts)


def buttons(row):
    return [button.get_text(strip=True) for button in row.select("button")]


async def press(client, within, label, **typed):
    """Submit the form of the button with a label."""
    [button] = [one for one in within.select("button") if one.get_text(strip=True) == label]
    form = button.find_parent("form")
    named = [*form.select("input[name]"), *[button] * button.has_attr("name")]
    fields = {field["name"]: field.get("value", "") for field in named}
    return await client.post(button.get("formaction", form["action"]), **fields | typed)


async def agree(client, question):
    """Press the button of a page that asks first."""
    form = question.page.select_one("main form:has([name=confirmed])")
    return await press(client, form, buttons(form)[0])
