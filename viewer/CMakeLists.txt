# Puts the page and the script of SVG graphs into libperflet-profile, with no tool but CMake.
set(graph_script graph.js)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.js)
list(REMOVE_ITEM modules ${graph_script} decode.js main.js)
set(modules decode.js ${modules} main.js) # others use its constants as they load; main.js uses all
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  ${modules} ${graph_script} page.html page.css)

# The modules become one, so no two of them may declare the same name at their top level.
foreach(module ${modules})
  file(READ ${module} text)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND script "${text}")
endforeach()
file(READ page.css style)
file(READ page.html page)
string(REPLACE "<link rel=\"stylesheet\" href=\"page.css\">" "<style>\n${style}</style>" page "${page}")
string(REPLACE " src=\"main.js\">" ">\n${script}" page "${page}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/page.html "${page}")

function(append_array name path)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
  set(source "${source}const unsigned char ${name}[] = {\n${bytes}0};\n" PARENT_SCOPE)
endfunction()

set(source "#include \"format/page/assets.h\"\n")
append_array(pfl_page_html ${CMAKE_CURRENT_BINARY_DIR}/page.html)
append_array(pfl_graph_script ${graph_script})
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/assets.c.new "${source}")
configure_file(${CMAKE_CURRENT_BINARY_DIR}/assets.c.new assets.c COPYONLY)
target_sources(perflet-profile-objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.c)
