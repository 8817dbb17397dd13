from polars.testing import assert_frame_equal

import tastemix as tm


def test_an_interval_holds_the_shares_that_other_samples_give(public):
    """Four segments of Dublin West come back differently, which the delta method cannot see."""
    ballots = tm.read_rankings(public / "rankings/dublin-west.soi", unranked="worse")
    fit = tm.fit(ballots, 4, model="mixture")
    table, refits = fit.segment_intervals(), fit.stability(resamples=8)
    # Of 32 shares, 95% intervals should miss one or two, and by little.
    misses = [*(table["lower"] - refits["share_low"]), *(refits["share_high"] - table["upper"])]
    assert sum(miss > 0 for miss in misses) <= 2
    assert max(misses) < 0.01
    delta = fit.segment_intervals(errors="classical")
    assert (refits["share_high"] > delta["upper"]).any()


def test_a_loaded_model_gives_the_same_intervals(hotel, tmp_path, caplog):
    hotel.save(tmp_path / "m.tmx")
    assert_frame_equal(tm.load(tmp_path / "m.tmx").segment_intervals(), hotel.segment_intervals())
    without = tm.Fit(hotel.estimate.with_part(hotel._factors))
    assert_frame_equal(without.segment_intervals(data=hotel.training), hotel.segment_intervals())
    assert not caplog.records
    without.segment_intervals()
    assert caplog.records[-1].msg.code == "no-refits"
