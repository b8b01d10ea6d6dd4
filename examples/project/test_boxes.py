import paddle
from boxes import centres


def test_centres_lie_inside_their_boxes():
    left = paddle.to_tensor([0.0, 0.0, 2.0])
    right = paddle.to_tensor([1.0, 2.0, 3.0])
    middle = centres(left, right)
    assert ((left <= middle) & (middle <= right)).all()
