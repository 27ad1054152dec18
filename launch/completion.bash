# Completes tarjuma's commands, options and choices from its own --help, and otherwise file names.
_tarjuma() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command=() help words
  ((COMP_CWORD > 1)) && command=("${COMP_WORDS[1]}")
  ((COMP_CWORD > 2)) && [[ ${COMP_WORDS[1]} == tagger ]] && command+=("${COMP_WORDS[2]}")
  help=$("${1/#\~/$HOME}" "${command[@]}" --help 2>/dev/null)
  if [[ $word == -* ]]; then
    words=$(sed -n -E 's/^ {0,10}(-h, +)?(--[a-z-]+).*/\2/p' <<<"$help")
  elif [[ $before == --* ]]; then
    words=$(grep -F -- " $before TEXT:{" <<<"$help" | sed -E 's/.*\{(.*)\}.*/\1/; s/,/ /g')
  else
    words=$(sed -n -E '/^SUBCOMMANDS:/,/^$/ s/^  ([a-z]+) .*/\1/p' <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _tarjuma tarjuma
