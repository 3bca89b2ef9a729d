import numpy as np

from re_bgru_2att.metrics import compute_bag_targets


def test_bag_target_is_most_frequent_relation_other_than_no_relation():
    targets, bag_ids = np.array([0, 0, 2, 0, 1, 2, 2]), np.array([0, 0, 0, 1, 2, 2, 2])
    assert compute_bag_targets(targets, bag_ids, no_relation_id=0).tolist() == [2, 0, 2]
