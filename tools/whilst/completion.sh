# shellcheck shell=bash
# Completes `whilst` in bash. The commands and flags come from its --help, and all else is a file.

_whilst() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} choices=
  case $command,$previous in
  explain,--format) choices='text json dot' ;;
  why,--format) choices='text json' ;;
  diff,--format) choices='text jsonl csv tsv table' ;;
  run,--format) choices='jsonl json csv tsv parquet arrow table timeline' ;;
  serve,--format) choices='jsonl csv tsv parquet arrow table' ;;
  *,--shape) choices='interval edge point' ;;
  *,--time-format) choices='iso s ms us ns' ;;
  *,--on-change) choices='keep refuse reset' ;;
  esac
  if [[ $word == -* ]]; then
    ((COMP_CWORD > 1)) || command=--help
    choices=$("$program" "$command" --help 2>/dev/null | sed -nE 's/^  (-.,)?(--[a-z,-]+).*/\2/p' | tr , ' ')
  elif ((COMP_CWORD == 1)); then
    choices=$("$program" --help | sed -nE '/^Subcommands:/,/^$/s/^  ([a-z]+) .*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _whilst whilst
