// Parses each case's sample with its generated binder, and refuses it once each of its members has the wrong type.
const assert = require("node:assert");
for (const { id, type, sample } of require(process.cwd() + "/cases.json")) {
  const parse = require(`${process.cwd()}/${id}/binder.js`)["parse" + type];
  if (!type) continue;
  parse(sample);
  assert.throws(() => parse(Object.fromEntries(Object.keys(sample).map((name) => [name, [[1]]]))), id);
}
