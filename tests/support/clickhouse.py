"""Runs a ClickHouse server on loopback, for an hour or until its parent ends.

Usage: clickhouse.py TOOLS DIRECTORY HTTP_PORT TCP_PORT [CONFIG]
TOOLS is where scripts/fleet-tools has installed it.
"""
import ctypes
import glob
import signal
import sys

PR_SET_PDEATHSIG = 1
tools, directory, http_port, tcp_port, *config = sys.argv[1:]
ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
words = ['clickhouse', f'--path={directory}', '--listen_host=127.0.0.1', f'--http_port={http_port}',
         f'--tcp_port={tcp_port}', *[f'--config-file={path}' for path in config],
         '--query=SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;'
         'SELECT sleepEachRow(1) FROM numbers(3600) SETTINGS max_block_size=1 FORMAT Null']
library = ctypes.CDLL(glob.glob(f'{tools}/node_modules/@chdb/*/libchdb.so')[0])
library.chdb_query_cmdline(len(words), (ctypes.c_char_p * len(words))(*[word.encode() for word in words]))
