# cmake -DPAGE=x.html -DNAME=symbol -DHEADER=x.h -DOUTPUT=x.c -P Embed.cmake
# Puts a page's style sheets and scripts in place of the tags that name them, and writes the whole as a C string.
get_filename_component(folder ${PAGE} DIRECTORY)
file(READ ${PAGE} page)

macro(inline_files pattern element)
  while(page MATCHES "${pattern}")
    file(READ ${folder}/${CMAKE_MATCH_1} content)
    string(REPLACE "${CMAKE_MATCH_0}" "<${element}>\n${content}</${element}>" page "${page}")
  endwhile()
endmacro()
inline_files("<link rel=\"stylesheet\" href=\"([^\"]+)\">" style)
inline_files("<script src=\"([^\"]+)\"></script>" script)

# An array, since C promises string literals of only 4095 bytes.
string(HEX "${page}" bytes)
string(REPEAT "." 48 line)
string(REGEX REPLACE "(${line})" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "#include \"${HEADER}\"\n\nconst unsigned char ${NAME}[] = {\n${bytes}0};\n")
