"""A program that uses each of CUDA's libraries once. Paddle loads them only when they are needed.

It runs apart from any case, since Paddle may end the process over a library that it lacks. What
the wheel was built for goes to standard output, and every complaint to standard error.
"""

import ctypes
import sys

import paddle

USES = (
    lambda: ctypes.CDLL("libcuda.so.1"),
    lambda: paddle.set_device("gpu"),
    lambda: paddle.matmul(paddle.ones([8, 8]), paddle.ones([8, 8])).numpy(),
    lambda: paddle.nn.functional.conv2d(*[paddle.ones([1, 1, 4, 4])] * 2).numpy(),
    lambda: paddle.rand([4]).numpy(),
    lambda: paddle.linalg.cholesky(paddle.eye(4)).numpy(),
)


def main() -> int:
    if paddle.is_compiled_with_cuda():
        print(f"CUDA {paddle.version.cuda()} and cuDNN {paddle.version.cudnn()}", flush=True)
    failed = False
    for use in USES:
        try:
            use()
        except Exception as error:
            print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
