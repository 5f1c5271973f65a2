#!/usr/bin/env bash
# Reruns the benchmark of docs/performance.md, but for the live paths. It installs DuckDB under
# build/, to run the files too. An argument gives the events in each stream.
# `tools/bench.sh flink [EVENTS]` instead reruns that of docs/flink.md, and `pattern [EVENTS]`
# races Flink's MATCH_RECOGNIZE. `frames` races DuckDB and Polars on frames and Parquet.
# `kafka [MESSAGES]` reads a topic beside kcat, and `nexmark [EVENTS [RATE]]` races Flink SQL.
# `capacity [EVENTS]` measures the costs for the capacity plan of docs/flink.md.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh
if [[ ${1:-} == pattern ]]; then
  flink=$(tools/flink.sh)
  exec java -cp "$flink/lib/*" tools/bench/flink/PatternBench.java build/bin/whilst "${2:-5000000}"
fi
if [[ ${1:-} == nexmark ]]; then
  flink=$(tools/flink.sh)
  tools/build.sh nexmark_generate
  exec python3 tools/bench/nexmark.py "$flink" "${2:-5000000}" "${3:-10000000}"
fi
if [[ ${1:-} == capacity ]]; then
  command -v node >/dev/null || install_packages nodejs
  FLINK_HOME=$(tools/flink.sh)
  tools/build.sh nexmark_generate
  install_kafka
  FLINK_HOME=$FLINK_HOME exec node tools/bench/flink/capacity.mjs "${2:-4000000}"
fi
if [[ ${1:-} == kafka ]]; then
  tools/build.sh whilst
  install_kafka
  exec build/venv/bin/python tools/bench/kafka.py "${2:-5000000}"
fi
if [[ ${1:-} == frames ]]; then
  install_packages time
  tools/build.sh whilst_python whilst-bench
  install_python_peers
  PYTHONPATH=build/site build/venv/bin/python tools/bench/frames.py build/bin/whilst-bench
  exec build/venv/bin/python tools/bench/files.py build/bin/whilst --parquet
fi
if [[ ${1:-} == flink ]]; then
  command -v node >/dev/null || install_packages nodejs
  FLINK_HOME=$(tools/flink.sh)
  FLINK_HOME=$FLINK_HOME exec node tools/bench/flink/run.mjs "${2:-10000000}"
fi
install_packages python3-venv time
tools/build.sh
python=build/duckdb/bin/python
"$python" -c 'import duckdb' 2>/dev/null || {
  python3 -m venv build/duckdb
  "$python" -m pip install --quiet duckdb==1.5.6
}

events=${1:-5000000}
bench=(build/bin/whilst-bench --events "$events" --runs 5)
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

# measure NAME FORMAT COMMAND... runs it three times, and prints the median and the results' sums.
measure() {
  local name=$1 format=$2
  shift 2
  rm -f "$folder/times"
  for _ in 1 2 3; do
    rm -f "$folder/out.$format"
    command time -f '%e %M' -a -o "$folder/times" "$@"
  done
  sort -n "$folder/times" | sed -n 2p | awk -v name="$name" -v format="$format" -v events="$events" \
    '{ printf "%-20s%-7s%8.1f%10.0f  ", name, format, 2 * events / ($1 + 1e-9) / 1e6, $2 / 1024 }'
  build/bin/whilst run -i "o=$folder/out.$format" --format tsv --with result.header=false \
    --shape point -q 'SELECT count(*) AS n, sum(duration() * (1 + lv + coalesce(1000 * (rv + 1), 0))) AS s
      FROM o GROUP BY OVERALL()' | cut -f 2-
}

compare_on_files() {
  local format=$1
  local left=$folder/left.$format right=$folder/right.$format out=$folder/out.$format
  local run=(build/bin/whilst run --threads 2 -i "l=$left" -i "r=$right" -o "$out"
    -q 'SELECT key, l.value AS lv, r.value AS rv FROM l LEFT JOIN r USING (key)')
  measure 'whilst, delay = 0' "$format" "${run[@]}" --with l.delay=0 --with r.delay=0
  measure 'whilst' "$format" "${run[@]}"
  measure duckdb "$format" "$python" -c 'import duckdb, sys; duckdb.execute(sys.argv[1])' "
    SET threads = 2; SET preserve_insertion_order = false; SET enable_progress_bar = false;
    CREATE TABLE l AS FROM '$left'; CREATE TABLE r AS FROM '$right';
    $(<tools/bench/outer.sql) COPY result TO '$out' (FORMAT ${format%l});"
}

echo '== Logs, from file to file on two threads'
"$python" tools/bench/files.py build/bin/whilst --records "$((events * 2 / 5))"
echo '== From memory, on one thread'
"${bench[@]}"
echo '== On two threads'
"${bench[@]}" --scaling --threads 2 --workload outer inner snapshot tumbling outer_wide
echo '== Awkward shapes'
"${bench[@]}" --growth
"$python" tools/bench/files.py build/bin/whilst --growth

echo '== An outer join, from file to file on two threads'
"${bench[@]}" --write-csv "$folder"
for side in left right; do
  build/bin/whilst run -q 'SELECT * FROM e' -i "e=$folder/$side.csv" -o "$folder/$side.jsonl"
done
printf '%-20s%-7s%8s%10s  %s\n' program format M/s MiB 'rows and checksum'
compare_on_files csv
compare_on_files jsonl
