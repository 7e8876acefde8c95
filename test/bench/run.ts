import { readdirSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';

// `npm run bench -- [benchmark] [project…]`. A benchmark is a NAME.bench.ts here, whose default export
// takes the names of the projects to run on; with none, it takes its usual ones.
const all = readdirSync(import.meta.dirname).flatMap((file) => /^(.+)\.bench\.ts$/.exec(file)?.[1] ?? []);
const [chosen, ...projects] = process.argv.slice(2);
if (chosen && !all.includes(chosen)) {
  console.error(`There is no benchmark "${chosen}". Choose from: ${all.join(', ')}.`);
  process.exit(2);
}
console.log(`${cpus()[0].model}, ${availableParallelism()} cores, Node ${process.version}`);
for (const name of chosen ? [chosen] : all) {
  console.log(`\n## ${name}\n`);
  await (await import(`./${name}.bench.ts`)).default(projects);
}
