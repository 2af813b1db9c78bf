pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)

add_library(tinct_syntax STATIC
    atoms.c expressions.c lexer.c literals.c parser.c simple_statements.c source.c statements.c)
target_include_directories(tinct_syntax PUBLIC ..)
target_link_libraries(tinct_syntax PUBLIC tinct_abi PRIVATE PkgConfig::UTF8PROC)
