/** Where each file of a patch begins. Git's own line comes first, and also names a file that is deleted. */
const FILE_HEADER = /diff --git \S{1,300} (\S{1,300})|\+\+\+ (?!\/dev\/null)(\S{1,300})/g;
const TEST_PATH =
  /(?:^|[/._-])(?:test(?:s|ing|data)?|specs?|e2e|cypress|fixtures?|factor(?:y|ies)|mocks?|examples?|samples?|seed(?:s|ers?)|workflows)(?![a-z])|(?:Tests?|Spec|[a-z]IT)[./]/;
/** How the common frameworks declare a test. */
const TEST_DECLARATION =
  /\b(?:def test_|func Test[A-Z]|function test[A-Z_])|@Test\b|#\[(?:tokio::)?test\]|\[(?:Fact|Test|TestMethod)\]|(?<![\w.])(?:describe|it|test)(?:\(["'`]| ["'][^"']{1,200}["'] do\b)/;

export interface Section {
  text: string;
  start: number;
  isTest: boolean;
}

/** The files of a patch, or else the whole text, and whether each is a test, an example or a CI job. */
export function* sectionsOf(whole: string): Generator<Section> {
  let [start, path] = [0, ''];
  const upTo = (end: number) => {
    const text = whole.slice(start, end);
    return { text, start, isTest: TEST_PATH.test(path) || TEST_DECLARATION.test(text) };
  };
  for (const { 1: gitPath, 2: newPath = '', index } of whole.matchAll(FILE_HEADER)) {
    yield upTo(index);
    [start, path] = [index, gitPath ?? newPath];
  }
  yield upTo(whole.length);
}
