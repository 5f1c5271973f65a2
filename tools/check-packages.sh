#!/usr/bin/env bash
# Uses Whilst in each way that it can be had, from a folder outside the checkout: installed, as a
# .deb, through FetchContent, and with pip. The last two take the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh
install_packages dpkg-dev file git
tools/build.sh
install_kafka

checkout=$PWD
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
cp -r samples/embedded_monitor "$outside"
cd "$outside"

# run_monitor BUILD_FOLDER CMAKE_ARGUMENT...
run_monitor() {
  cmake -S embedded_monitor -B "$1" -G Ninja --log-level=WARNING "${@:2}"
  cmake --build "$1" --parallel "$(nproc)" | tail -n 20
  "$1/embedded_monitor" | tee "$1/printed"
  grep -q 'ALERT worker-2 is silent' "$1/printed"
}

# The broker ends with this script, which holds its input.
coproc "$checkout/build/venv/bin/python" -B "$checkout/tests/kafka/broker.py" installed:1 deb:1 wheel:1
read -r broker <&"${COPROC[0]}"

# use_topic PROGRAM TOPIC: it must work, and with the package's own librdkafka.
use_topic() {
  "$1" run -q 'SELECT 7 AS v' -o "kafka://$broker/$2"
  LD_DEBUG=files "$1" run -q "SELECT v FROM 'kafka://$broker/$2'" 2>loaded | grep '"v":7'
  grep -q "file=$outside/.*/librdkafka.so.1" loaded
}

echo '== Against the installed package'
cmake --install "$checkout/build" --prefix "$outside/prefix" >/dev/null
run_monitor with-package -DCMAKE_PREFIX_PATH="$outside/prefix"

cc "$checkout/samples/from_c/main.c" -Iprefix/include -Lprefix/lib -lwhilst -o from_c
LD_LIBRARY_PATH=prefix/lib ./from_c | grep -x '2 from 2'

cmake --install "$checkout/build" --prefix "$outside/prefix" --component parquet >/dev/null
prefix/bin/whilst run -q 'SELECT 7 AS v' -o seven.parquet
use_topic prefix/bin/whilst installed

echo '== From the unpacked .deb'
cpack --config "$checkout/build/CPackConfig.cmake" -B deb
dpkg-deb --extract deb/whilst_*.deb unpacked
ls unpacked/usr/share/{man/man1/whilst.1,bash-completion/completions/whilst}
sample=unpacked/usr/share/doc/whilst/samples/outer_join
unpacked/usr/bin/whilst run "$sample/query.sql" --format csv | diff - "$sample/expected.csv"
use_topic unpacked/usr/bin/whilst deb
depends=$(dpkg-deb --field deb/whilst_*.deb Depends)
echo "Depends: $depends"
for library in $(objdump -p unpacked/usr/bin/whilst | awk '$1 == "NEEDED" { print $2 }'); do
  package=$(dpkg-query --search "*/$(gcc -dumpmachine)/$library" | sed -n '1s/:.*//p')
  [[ ", $depends," == *", $package"[\ ,]* ]] || {
    echo "The .deb lacks $package, for $library" >&2
    exit 1
  }
done

echo '== Through FetchContent'
run_monitor fetched -DWHILST_GIT_URL="file://$checkout" \
  -DWHILST_GIT_TAG="$(git -C "$checkout" rev-parse HEAD)"

echo '== As a wheel, from a git URL'
python3 -m venv fresh
fresh/bin/pip wheel --quiet --wheel-dir wheels "git+file://$checkout"
fresh/bin/pip install --quiet wheels/whilst-*.whl
fresh/bin/python -c 'import whilst; assert list(whilst.run("SELECT @v AS v", params={"v": 7})) == [{"v": 7}]'
read_seven=(fresh/bin/whilst run -q 'SELECT v FROM t' -i t=seven.parquet --with t.shape=table)
("${read_seven[@]}" 2>&1 || true) | grep "pip install 'pyarrow"
fresh/bin/pip install --quiet "$(echo wheels/whilst-*.whl)[parquet]"
"${read_seven[@]}" | grep -x '{"v":7}'
use_topic fresh/bin/whilst wheel
# It may take only the C and C++ runtimes and zlib from the system.
if ldd fresh/lib/*/site-packages/whilst/{bin/whilst,_core*.so} | grep '=>' | grep -v "$outside" |
  grep -Ev 'lib(c|m|z|gcc_s|stdc\+\+)\.so'; then
  echo 'The wheel lacks those libraries' >&2
  exit 1
fi
