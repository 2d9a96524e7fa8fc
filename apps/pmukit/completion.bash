# Bash completion for pmukit: commands, flags, CPU models, events and metrics, all asked of the program itself.

_pmukit() {
  local -a words platform=() names=()
  local line=${COMP_LINE:0:COMP_POINT} i
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  local program=${words[0]} command=${words[1]} word=${words[-1]} previous=${words[-2]}
  [[ $word == --*=* ]] && previous=${word%%=*} word=${word#*=}
  for ((i = 2; i < ${#words[@]} - 1; i++)); do
    case ${words[i]} in
      --) return ;;
      --cpu | --sysroot | --catalog) ((i < ${#words[@]} - 2)) && platform+=("${words[i]}" "${words[i + 1]}") ;;
      --cpu=* | --sysroot=* | --catalog=*) platform+=("${words[i]}") ;;
    esac
  done

  # In a list, only the last name is completed.
  local name=${word##*[,\{]}
  _pmukit_list() { mapfile -t names < <("$program" list "${platform[@]}" "$@" "$name*" 2>/dev/null | cut -d' ' -f1 | grep -vx NAME); }
  _pmukit_help() { mapfile -t names < <(compgen -W "$("$program" "${@:2}" --help 2>/dev/null | grep -oP -- "$1")" -- "$name"); }
  _pmukit_among() { mapfile -t names < <(compgen -W "$*" -- "$name"); }
  if ((${#words[@]} == 2)); then
    _pmukit_help '^  \K[a-z-]+(?=  )'
  elif [[ $word == -* ]]; then
    [[ $command == catalog && ${#words[@]} -gt 3 ]] && command+=" ${words[2]}"
    # shellcheck disable=SC2086
    _pmukit_help '(^  |\G,)\K--?\w[\w-]*' $command
  else
    case $previous in
      --cpu) _pmukit_list --cpus ;;
      --pmu) _pmukit_list --pmus ;;
      -M | --metrics) [[ $command == list ]] || _pmukit_list --metrics ;;
      -e | --event) _pmukit_list ;;
      --format) _pmukit_among table csv json ;;
      --dialect | --as) _pmukit_among perf libpfm pmcstat ocount operf ;;
      catalog) _pmukit_among import sources update ;;
      --sysroot | --catalog) ;;
      *) [[ $command == @(encode|explain|list) ]] && _pmukit_list ;;
    esac
  fi

  # Bash replaces only what follows the last colon, as in a tracepoint's name.
  local before=${word%"$name"} kept=
  [[ $word == *:* && ${COMP_WORDBREAKS-:} == *:* ]] && kept=${word%:*}:
  COMPREPLY=()
  for name in "${names[@]}"; do
    name=$before$name
    COMPREPLY+=("${name:${#kept}}")
  done
}

complete -o default -F _pmukit pmukit
