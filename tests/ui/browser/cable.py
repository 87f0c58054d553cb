import socket
import threading
from contextlib import contextmanager, suppress


class Cable:
    """A relay on loopback between the browser and the test's server, which can be cut."""

    def __init__(self, server_port):
        self.server_port, self.is_cut, self.ends = server_port, False, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.close()
        self._drop_all()

    @contextmanager
    def cut(self):
        self.is_cut = True
        self._drop_all()
        yield
        self.is_cut = False

    def _drop_all(self):
        while self.ends:
            with suppress(OSError), self.ends.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                if self.is_cut:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self.server_port))
                self.ends += [near, far]
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    @staticmethod
    def _carry(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)
