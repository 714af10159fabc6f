"""The card's warning before `ship`."""


def test_the_card_warns_of_a_red_default_branch_until_it_is_green(quick):
    world = quick()
    world.sim.add_run(world.sim.tip(), conclusion="failure", jobs={"test": "failure"}, event="push")
    _, pull = world.offered()
    assert all("**The default branch is red:** [test](" in text for text in (world.card(pull), world.shown(pull)[-1]))
    world.sim.add_run(world.sim.commit("main", {"cure.txt": "1\n"}), conclusion="success", event="push")
    world.run()
    assert "Ready to ship" in world.card(pull) and "is red" not in world.card(pull)
