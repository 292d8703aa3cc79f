#!/bin/sh
# Installed as `stallmap` where pip found no CUDA toolkit to build the real command with.
cat >&2 <<'END'
stallmap was installed without a CUDA toolkit, so it cannot measure, trace or probe.
Only stallmap-report and stallmap-compare work.

To get the rest, do one of these:
  - In a checkout of stallmap, run .ci/wheel, which needs micromamba but no toolkit. Then:
      pip install --force-reinstall --no-deps build-wheel/dist/stallmap-*.whl
    The same wheel works on other machines.
  - Install a CUDA toolkit from 12.4 to 13.x and put its nvcc on the PATH. Then repeat your
    pip install with --force-reinstall --no-cache-dir.
END
exit 2
