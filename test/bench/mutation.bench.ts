import { assertions } from './mutation/assertions.ts';
import { COMPARED, earlier } from './mutation/earlier.ts';
import { FILES, peers } from './mutation/peers.ts';
import { SAMPLES, truth } from './mutation/truth.ts';
import { quick, warm } from './mutation/waits.ts';

const SUITES = ['marshmallow', 'jinja2'];
const PARTS = {
  truth: [truth, Object.keys(SAMPLES)],
  peers: [peers, Object.keys(FILES)],
  earlier: [earlier, Object.keys(COMPARED)],
  quick: [quick, SUITES],
  warm: [warm, SUITES],
  assertions: [assertions, [...SUITES, 'click', 'boltons']],
};

/** Among the projects, the name of a part runs that part alone: `npm run bench -- mutation quick click`. */
export default async function mutation(words) {
  const projects = words.filter((word) => !(word in PARTS));
  const parts = Object.keys(PARTS).filter((part) => words.includes(part) || words.length === projects.length);
  for (const part of parts) {
    const [run, usual] = PARTS[part];
    const isFixed = part === 'truth' || part === 'peers' || part === 'earlier';
    console.log(`### ${part}\n`);
    for (const name of projects.length > 0
      ? projects.filter((each) => !isFixed || usual.includes(each))
      : usual)
      await run(name);
  }
}
