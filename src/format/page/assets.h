/* The files of viewer/, which the build puts into the library. */
#ifndef PFL_FORMAT_PAGE_ASSETS_H
#define PFL_FORMAT_PAGE_ASSETS_H

/* The whole page, with this mark where its data goes. */
#define PFL_PAGE_DATA_MARK "@data@"
extern const unsigned char pfl_page_html[];

/* The script of a flame graph in SVG. */
extern const unsigned char pfl_graph_script[];

#endif
