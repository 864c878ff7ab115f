"""Steps that read a chat for somebody: catch-ups, and tasks that run after rights have changed."""

from tests.histories import steps
from tests.histories.marks import DIRECT, Viewer, Where, Words
from tests.histories.routes import carry_out, message_in, plan_change, some_route, speaker_on
from tests.histories.sharing import CHANGES


async def catch_up(history, user, where):
    """Ask what one missed in a chat, before and after a change that bears on who may read it."""
    plan = plan_change(history, CHANGES)
    route = plan.route if plan else some_route(history)
    wanted = await message_in(history, route.group, not_by=history.person(route.user))
    await _ask_to_catch_up(history, route, wanted)
    await carry_out(history, plan)
    await _ask_to_catch_up(history, route, wanted)


async def _ask_to_catch_up(history, route, wanted):
    user = speaker_on(history, route)
    place = DIRECT.place_for(user)
    history.catching_up = Viewer(place, DIRECT, asked_from=route.where.place_for(user))
    is_named = route.where != DIRECT or history.random.choice([True, False])
    typed = f"catchup #{route.group} 2h" if is_named else "catchup 2h"
    await steps.look(history, user, route.where, typed)
    history.catching_up = None

    if history.layout.reason_to_share(route.group, place, history.person(user)):
        is_there = wanted.text in history.town.chat.texts(user=user)[-1]
        history.judge.expect("a message in a catch-up", wanted, is_there=is_there)


async def run_task(history, user, where):
    """Schedule a search. It must go by the rights of when it runs, whatever they were before."""
    plan = plan_change(history, CHANGES)
    if plan is None:
        return
    user, where, group = plan.route
    await steps.leave_incognito(history, user, where)
    task = _new_task(history, user, where, await message_in(history, group))
    await steps.talk(history, user, where, tools=["task"], subject=task)
    await carry_out(history, plan)
    await _fire(history, task)
    assert task.answer, "the task did not run"
    history.count("tasks")


async def post_task(history, user, where):
    """From a direct chat, schedule a search in a channel. It has only that channel's rights."""
    channels = history.layout.channels.values()
    targets = [channel.id for channel in channels if channel.takes_posts and channel.community]
    if not targets:
        return
    there = Where(history.random.choice(targets))
    user = history.somebody(there)
    await steps.leave_incognito(history, user, DIRECT)
    wanted = await steps.talk(history, user, history.somewhere(user), tools=[])
    task = _new_task(history, user, there, wanted)

    asked = history.new_words(user, DIRECT, tools=["task"], subject=task)
    async with history.town.without_restart():  # after which the question would be put again
        question = await history.answer_to(history.post_words(asked))
        assert task.text in question, question
        await history.ask(user, "yes", DIRECT)

    await carry_out(history, plan_change(history, CHANGES))
    await _fire(history, task)
    if history.can_write(user, there):
        assert task.answer, "the task did not run"
        history.count("posts")
    else:
        assert not task.given, "the task ran in a channel that its owner has lost"
        history.count("posts skipped")


def _new_task(history, user, where, wanted):
    """Return the mark for a task that searches for a message."""
    fields = steps.searching(history, wanted)
    return history.new_mark(Words, user=user, place=where.place_for(user), where=where, **fields)


async def _fire(history, task):
    history.story.append(f"{task.text} falls due, and looks for {task.subject.text}")
    history.conversations.add(history.town.chat.chat_of(task.user, *task.where).conversation)
    await history.town.fire(task)
    await history.settle(task.user, task.where)
