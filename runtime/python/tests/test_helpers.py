"""The decorator, the retry loop and the sampler."""

import asyncio

import pytest
from support import LARGE, LOOK, ORDER, SMALL

import aura


def test_a_decorated_function_is_decided_with_its_defaults(engine):
    class Admin:
        @aura.guarded(ignore=["log"])
        def set_role(self, role, log, force=True):
            log.append(role)
            return role

    log = []
    with pytest.raises(aura.AuraError, match="within"):
        Admin().set_role("clerk", log, False)
    with engine.session():
        assert Admin().set_role("clerk", log, force=False) == "clerk"
        with pytest.raises(aura.Denied, match="gentle"):
            Admin().set_role("cashier", log)
    assert log == ["clerk"]


def test_concurrent_tasks_keep_their_own_sessions(engine):
    @aura.guarded
    async def get_order(order_id):
        await asyncio.sleep(0)
        return ORDER

    @aura.guarded(name="refund")
    async def pay_back(**args):
        return "refunded"

    async def customer(looks):
        with engine.session():
            if looks:
                await get_order("A1")
            return await pay_back(**SMALL[1])

    async def both():
        return await asyncio.gather(customer(True), customer(False), return_exceptions=True)

    careful, careless = asyncio.run(both())
    assert (careful, careless.decision.rules) == ("refunded", ("order",))


def test_a_generator_is_refused():
    with pytest.raises(TypeError, match="generator"):
        aura.guarded(lambda: (yield))


def by_name(shop):
    return {tool.__name__: tool for tool in shop.tools}


def test_denials_of_calls_and_results_are_feedback(engine, shop):
    proposals = [("rm", {}), SMALL, ("get_order", {"order_id": "huge"}), LOOK]

    async def propose(denials):
        return proposals[len(denials)]

    verified = asyncio.run(aura.aretry(engine.session(), propose, by_name(shop), tries=4))
    assert [denial.rules for denial in verified.denials] == [("unknown_node",), ("order",), ("small",)]
    assert (verified.value, shop.done) == (ORDER, [])


def test_the_tries_are_bounded_and_only_for_what_a_model_can_mend(engine, unreachable, shop):
    session = engine.session()
    with pytest.raises(aura.Exhausted) as raised:
        aura.retry(session, lambda _: SMALL, by_name(shop), tries=2)
    assert len(raised.value.denials) == 2
    aura.retry(session, lambda _: LOOK, by_name(shop))
    with pytest.raises(aura.ApprovalRequired):
        aura.retry(session, lambda denials: [LARGE][len(denials)], by_name(shop))
    with pytest.raises(aura.Denied, match="unavailable"):
        aura.retry(unreachable.session(), lambda denials: [LOOK][len(denials)], by_name(shop))
    assert shop.done == []


def test_the_sampler_learns_the_best_step_and_leaves_it_when_it_closes(engine_for):
    session = engine_for("""
        policy routes
        node plan() node best() node fair() node poor() node never()
        flow {
          start -> plan
          plan -> best at most 60 times
          plan -> fair, poor
          best, fair, poor -> plan
          poor -> never
        }""").session()
    sampler, chosen = aura.ThompsonSampler(seed=1), []
    with pytest.raises(aura.NothingOpen):
        sampler.choose(session, ["best"])
    for _ in range(120):
        session.run("plan", {}, dict)
        chosen.append(step := sampler.choose(session))
        session.run(step, {}, dict)
        sampler.record(step, {"best": 0.95, "fair": 0.5, "poor": 0.05}[step])
    assert chosen[:60].count("best") > 45
    assert chosen.count("best") == 60
    assert chosen[-40:].count("fair") > 30
