pmukit_module(viewer pmukit_export pmukit_annotate pmukit_html)

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
set(shared ${PROJECT_SOURCE_DIR}/src/base/html)
pmukit_embed(pmukit_viewer viewer_body page/body.html)
pmukit_embed(pmukit_viewer viewer_styles ${shared}/theme.css page/viewer.css)
pmukit_embed(pmukit_viewer viewer_scripts
  ${shared}/common.js page/profile.js page/selection.js page/trees.js page/view.js page/list.js page/flame.js
  page/timeline.js page/functions.js page/code.js page/main.js)
