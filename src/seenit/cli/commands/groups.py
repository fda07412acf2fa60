"""`seenit groups` and `align`."""

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Filters, Json, open_collection
from seenit.cli.commands.items import OneItem, one_item

commands = Commands()

_LOOKED_UP = 200  # groups at a time


@commands.add("groups", "archive", "archive --where year=1987 --json")
def groups(db: Db, *, wanted: Filters, as_json: Json = False) -> None:
    """Find the items that belong together: copies, edits, and photos of one thing. Nothing is changed."""
    with open_collection(db) as collection:
        with output.progress("Grouping") as advance:
            found = collection.groups(**wanted, progress=lambda now: advance(now.done, now.total))
        if as_json:
            for group in found:
                output.print_json(group)
            return
        for start in range(0, len(found), _LOOKED_UP):
            some = found[start : start + _LOOKED_UP]
            items = {item.id: item for item in collection.lookup(ids=[n for each in some for n in each.ids])}
            for group in some:
                output.say((f"{len(group.ids)} items, {group.relation}", "bold"))
                for item_id, relation in zip(group.ids, ("best copy", *group.relations[1:]), strict=True):
                    if item := items.get(item_id):  # unless it has just been removed
                        size = "×".join(map(str, item.size or ()))
                        where = output.short(item.source) or item.name
                        output.say(f"  {item_id:>7}  {relation:10}  ", (f"{size:11}", "dim"), f"  {where}")
    count = output.count(sum(len(group.ids) for group in found), "item")
    output.say(
        f"{output.count(len(found), 'group')}, with {count}." if found else "No items belong together."
    )


@commands.add("align", "archive 24 48 --json")
def align(db: Db, first: OneItem, second: OneItem, as_json: Json = False) -> None:
    """Say where one item's picture lies in another's, and where they differ. No file is needed."""
    with open_collection(db) as collection:
        found = collection.align(one_item(collection, first).id, one_item(collection, second).id)
    corners = " ".join(f"({x:.0f}, {y:.0f})" for x, y in found.outline)
    boxes = "".join(" {:.0f},{:.0f},{:.0f},{:.0f}".format(*box) for box in found.differences)
    differences = f"They differ in{boxes}." if boxes else "They have no plain difference."
    output.print_outcome(found, as_json, f"{first} lies in {second} at {corners}. {differences}")
