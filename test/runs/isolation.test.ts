import { expect, test } from 'vitest';
import { testHealth } from '../../src/health/test-health.ts';
import { recorded } from '../impact/recorded.ts';

test('a test recorded alone depends on what it uses; one that fails alone passes, and stays wide', async () => {
  const p = await recorded({
    'm.py': `
      import functools
      LOG = []
      @functools.cache
      def price(kind):
          if kind == 'a':
              return 1
          return 2
    `,
    'test_m.py': `
      import m
      def test_a1():
          m.LOG.append(1)
          assert m.price('a') == 1
      def test_a2():
          assert m.price('a') == 1
      def test_b():
          assert m.price('b') == 2
      def test_in_order():
          assert m.LOG and m.price('b')
    `,
  });
  expect(await p.selects('m.py', 'return 1', 'return 0')).toBe('test_a1 test_a2 test_b test_in_order');
  const run = await p.run({ isolated: true });
  expect(run.results.map(({ outcome }) => outcome)).toEqual(Array(4).fill('passed'));
  expect(run.notes).toEqual(['Recorded 3 of 4 tests alone. test_m.py::test_in_order fails alone.']);
  expect(await p.breaks('m.py', 'return 1', 'return 0')).toBe('test_a1 test_a2 test_in_order');
});

test('shared fixtures are set up and torn down once, and what they cached still counts', async () => {
  const p = await recorded({
    'm.py': 'import functools\n@functools.cache\ndef size():\n    return 1\n',
    'test_m.py': `
      import m, pytest, unittest
      def log(text):
          with open('log.txt', 'a') as file:
              file.write(text + ' ')
      def shared(name):
          log('+' + name)
          yield m.size()
          log('-' + name)
      @pytest.fixture(scope='session')
      def named():
          yield from shared('named')
      @pytest.fixture(scope='module')
      def asked():
          yield from shared('asked')
      def test_a(named, tmp_path):
          pass
      def test_b(request):
          assert request.getfixturevalue('asked')
      def test_c(request):
          assert request.getfixturevalue('asked')
      class TestD(unittest.TestCase):
          @classmethod
          def setUpClass(cls):
              cls.ready = True
          def test_d(self):
              assert self.ready and m.size() == 1
      @pytest.mark.skip
      def test_e():
          pass
    `,
  });
  p.remove('log.txt');
  expect((await p.run({ isolated: true })).notes).toEqual(['Recorded 5 of 5 tests alone.']);
  expect(p.read('log.txt')).toBe('+named +asked -asked -named '.repeat(2));
  expect(await p.selects('m.py', 'return 1', 'return 2')).toContain('TestD::test_d');
});

test('no fork uses a shared database, connection or thread, and a crash alone harms no result', async () => {
  const p = await recorded({
    'test_m.py': `
      import os, pytest, socket, sqlite3, threading
      SEEN = []
      class TestDatabase:
          @pytest.fixture(scope='class')
          def db(self, tmp_path_factory):
              connection = sqlite3.connect(tmp_path_factory.mktemp('db') / 'db')
              connection.execute('create table t (x)')
              yield connection
              connection.close()
          def test_it(self, db):
              db.execute('insert into t values (1)')
      class TestSocket:
          @pytest.fixture(scope='class')
          def line(self):
              with socket.create_server(('127.0.0.1', 0)) as server:
                  with socket.create_connection(server.getsockname()) as client:
                      yield client
          def test_it(self, line):
              line.send(b'x')
      class TestThread:
          @pytest.fixture(scope='class')
          def worker(self):
              stop = threading.Event()
              thread = threading.Thread(target=stop.wait)
              thread.start()
              yield
              stop.set()
              thread.join()
          def test_it(self, worker):
              SEEN.append(1)
      def test_crash():
          SEEN or os._exit(3)
      def test_plain():
          pass
    `,
  });
  const run = await p.run({ isolated: true });
  expect(run.results.map(({ outcome }) => outcome)).toEqual(Array(5).fill('passed'));
  expect((await testHealth(p.workspace)).shared.map(({ id, cause }) => `${id.slice(11)} ${cause}`)).toEqual([
    'TestDatabase::test_it shares a database or file that is open for writing',
    'TestSocket::test_it shares an open connection',
    'TestThread::test_it shares a running thread',
    'test_crash hangs or crashes alone',
  ]);
});
