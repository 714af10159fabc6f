// Answers one line of JSON with another, using GitHub's own libraries. The arguments are their folders.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [expressions, parser] = process.argv.slice(2).map((folder) => `${folder}/dist`);
const { Evaluator, Lexer, Parser, data } = await import(`${expressions}/index.js`);
const { truthy } = await import(`${expressions}/result.js`);
// The parser's front door imports JSON in a way that only a bundler accepts, so its parts are put together here.
const { JSONObjectReader } = await import(`${parser}/templates/json-object-reader.js`);
const { TemplateSchema } = await import(`${parser}/templates/schema/index.js`);
const { TemplateContext, TemplateValidationErrors } = await import(`${parser}/templates/template-context.js`);
const { readTemplate } = await import(`${parser}/templates/template-reader.js`);
const { NoOperationTraceWriter } = await import(`${parser}/templates/trace-writer.js`);
const { YamlObjectReader } = await import(`${parser}/workflows/yaml-object-reader.js`);

const EXPRESSION = /\$\{\{((?:'[^']*'|[^'])*?)\}\}/g;
const schema = TemplateSchema.load(
  new JSONObjectReader(undefined, readFileSync(`${parser}/workflow-v1.0.min.json`, "utf8")),
);

function problems({ path, text }) {
  const context = new TemplateContext(new TemplateValidationErrors(), schema, new NoOperationTraceWriter());
  const file = context.getFileId(path);
  readTemplate(context, "workflow-root", new YamlObjectReader(file, text), file);
  return context.errors.getErrors().map((error) => error.message);
}

function evaluator({ contexts, status, hashes }) {
  const functions = new Map();
  for (const [name, value] of Object.entries(status)) {
    functions.set(name, { name, minArgs: 0, maxArgs: 0, call: () => new data.BooleanData(value) });
  }
  const hash = (...patterns) => new data.StringData(hashes[patterns.map((each) => each.coerceString()).join("\n")]);
  functions.set("hashfiles", { name: "hashFiles", minArgs: 1, maxArgs: 255, call: hash });
  const values = JSON.parse(JSON.stringify(contexts), data.reviver);
  return (source) => {
    const tree = new Parser(new Lexer(source).lex().tokens, Object.keys(contexts), [...functions.values()]).parse();
    return new Evaluator(tree, values, functions).evaluate();
  };
}

function render(request) {
  const evaluate = evaluator(request);
  return JSON.parse(JSON.stringify(request.value), (_, value) => {
    if (typeof value !== "string") return value;
    const [first] = value.matchAll(EXPRESSION);
    if (first?.[0] === value.trim()) return JSON.parse(JSON.stringify(evaluate(first[1]), data.replacer));
    return value.replace(EXPRESSION, (_, source) => evaluate(source).coerceString());
  });
}

const verbs = { problems, render, holds: (request) => truthy(evaluator(request)(request.value)) };
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  try {
    console.log(JSON.stringify({ answer: verbs[request.verb](request) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
