"""The assumptions, in the order in which they are tried."""

from pipeline.selftest.probes import branches, comments, pulls, rules, runners, runs, story

ASSUMPTIONS = [each for part in (runners, comments, branches, pulls, rules, runs, story) for each in part.ASSUMPTIONS]
