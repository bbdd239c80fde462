"""An HTTP server on loopback, which ends with its parent.

Usage: receiver.py DIRECTORY [CERTIFICATE]

It writes its port into DIRECTORY/port, and each request that it accepts into N.body and N.head.
What it does is in the file DIRECTORY/mode:

    STATUS [BODY]   answer so; 200 accepts the request. BODY may have escapes such as \\x0a.
    hang            never answer
    pass PORT       pass the request on to that port of this machine, and its answer back
    lose PORT       likewise, but hang up in place of the answer to an insert of samples, and count
                    that in the file `lost`
"""
import ctypes
import http.client
import http.server
import itertools
import os
import pathlib
import signal
import ssl
import sys
import time
import urllib.parse

PR_SET_PDEATHSIG = 1
directory = pathlib.Path(sys.argv[1])
numbers = itertools.count()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers['Content-Length']))
        mode, _, rest = (directory / 'mode').read_text().partition(' ')
        with open(directory / 'requests', 'a') as log:
            print(mode, file=log)
        if mode == 'hang':
            time.sleep(3600)
        elif mode in ('pass', 'lose'):
            self.relay(body, int(rest), mode == 'lose')
        else:
            if mode == '200':
                number = next(numbers)
                (directory / f'{number}.body').write_bytes(body)
                (directory / f'{number}.head').write_text(f'{self.path}\n{self.headers}')
            self.answer(int(mode), rest.encode().decode('unicode_escape').encode('latin-1'))

    def relay(self, body, port, loses):
        server = http.client.HTTPConnection('127.0.0.1', port)
        server.request('POST', self.path, body, dict(self.headers))
        reply = server.getresponse()
        text = reply.read()
        if loses and reply.status == 200 and '.samples (' in urllib.parse.unquote(self.path):
            with open(directory / 'lost', 'a') as log:
                print(file=log)
        else:
            self.answer(reply.status, text)

    def answer(self, status, body):
        self.send_response(status)
        self.send_header('Content-Length', len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
server = http.server.ThreadingHTTPServer(('127.0.0.1', 0), Handler)
if sys.argv[2:]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[2])
    server.socket = context.wrap_socket(server.socket, server_side=True)
(directory / 'port.new').write_text(str(server.server_port))
os.rename(directory / 'port.new', directory / 'port')
server.serve_forever()
