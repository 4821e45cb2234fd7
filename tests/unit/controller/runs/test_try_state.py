import random

import pytest

from reeval_operator.controller.kube.pod_diagnosis import LOST, Trouble
from reeval_operator.controller.runs import try_state as s

PASS, SKIPPED = ({"outcome": outcome, "message": ""} for outcome in ("pass", "skipped"))
CLAIM, CALLS, ENDING = map(s.Write, ("claim", "calls", "ending"))
TO_RUNNING = [s.PodCreated(), s.SpecAsked("pod"), s.Written(CLAIM)]
CROWDED = Trouble("Unschedulable", "", 10, crowded=True)


def play(*events, state=None):
    """A number among the events lets that many seconds pass."""
    now, actions, state = 0, [], state or s.begin(0)[0]
    for event in events:
        if isinstance(event, int | float):
            now, event = now + event, s.Tick(others_run=False)
        state, more = s.decide(state, event, now)
        actions += more
    return state, actions


def test_the_usual_way_writes_before_it_answers_or_removes():
    events = [*TO_RUNNING, s.Reported(True, spent=True), s.PostBegan(), s.Posted(PASS), s.Written(ENDING)]
    answers = [s.answer(play(*events[: place + 1])[0], "pod") for place in range(len(events))]
    assert answers == ["later", "later", "yes", "yes", "later", "later", "never"]
    assert play(*events)[1] == [CLAIM, CALLS, ENDING, s.RemovePod(idle=True)]


def test_only_the_first_pod_to_ask_may_run():
    state, actions = play(s.SpecAsked("first"), s.SpecAsked("second"), s.Written(CLAIM), s.SpecAsked("second"))
    assert (actions, s.answer(state, "first"), s.answer(state, "second")) == ([CLAIM], "yes", "never")


@pytest.mark.parametrize("meanwhile", [s.Stopped(SKIPPED), s.PodSeen(LOST)])
def test_a_result_that_is_coming_in_wins(meanwhile):
    assert play(*TO_RUNNING, s.PostBegan(), meanwhile, 100, s.Posted(PASS))[0].ending == PASS


def test_a_failed_write_is_repeated_and_a_cancel_does_not_replace_its_result():
    failed = s.WriteFailed(ENDING, "EIO")
    state, actions = play(*TO_RUNNING, s.PostBegan(), s.Posted(PASS), failed, s.Stopped(SKIPPED), 0.5, 1, 1, failed, 1)
    assert (actions.count(ENDING), state.ending) == (3, PASS)


def test_after_a_restart_a_stop_waits_until_the_pod_has_had_time_to_post():
    def ending(*events):
        return play(s.Stopped(SKIPPED), *events, state=s.recover("pod", 0, has_steps=True))[0].ending

    heard = s.Reported(True, spent=False)
    assert [ending(29), ending(30), ending(heard, 2), ending(heard, 2, heard, 1)] == [None, SKIPPED, None, SKIPPED]
    assert ending(s.PodSeen(LOST)) == SKIPPED


def test_a_crowded_pod_waits_for_as_long_as_others_run():
    state = play(s.PodSeen(CROWDED))[0]
    state, _ = s.decide(state, s.Tick(others_run=True), 100)
    assert not s.decide(state, s.Tick(others_run=False), 109)[0].ending
    assert s.decide(state, s.Tick(others_run=False), 110)[0].ending["fault"]["reason"] == "Unschedulable"


@pytest.mark.parametrize(("steps_began", "outcome"), [(True, "fail"), (False, "infra-error")])
def test_a_full_disk_is_the_agents_fault_only_once_its_steps_began(steps_began, outcome):
    events = [*TO_RUNNING, s.Reported(steps_began, spent=False), s.PodSeen(Trouble("DiskLimit", ""))]
    assert play(*events)[0].ending["outcome"] == outcome


def test_no_order_of_events_changes_an_ending_or_a_claim():
    events = [*TO_RUNNING, s.SpecAsked("other"), s.PostBegan(), s.PostBroke(), s.Posted(PASS), s.Stopped(SKIPPED)]
    events += [s.PodSeen(LOST), s.PodSeen(CROWDED), s.PodSeen(None), s.Tick(others_run=False), s.Written(ENDING)]
    events += [s.WriteFailed(write, "EIO") for write in (CLAIM, CALLS, ENDING)]
    chance = random.Random(1)
    for _ in range(300):
        state, removals = s.begin(0)[0], 0
        for now in range(40):
            before, (state, actions) = state, s.decide(state, chance.choice(events), now)
            removals += sum(isinstance(action, s.RemovePod) for action in actions)
            assert before.ending in (None, state.ending) and before.pod_uid in (None, state.pod_uid)
        assert removals == (state.stage == "ended")
