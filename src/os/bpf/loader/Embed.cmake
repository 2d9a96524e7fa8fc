# cmake -DINPUT=FILE -DOUTPUT=FILE -P Embed.cmake: writes a file's bytes as a string literal.
file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escapes "${digits}")
file(WRITE ${OUTPUT} "\"${escapes}\"\n")
