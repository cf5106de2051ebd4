# Copy to .github/workflows/. A pull request runs its own test set; a tag is deployed only if it passes the gate.
name: evalstream
on:
  pull_request:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  scenarios:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      # Without these two, the job keeps its batches in a folder of its own.
      EVALSTREAM_URL: ${{ vars.EVALSTREAM_URL }}
      EVALSTREAM_TOKEN: ${{ secrets.EVALSTREAM_TOKEN }}
      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the agent's needs, evalstream among them
        run: pip install -r requirements.txt
      - name: Run the scenarios
        if: github.event_name == 'pull_request'
        run: evalstream run --junit scenarios.xml --markdown "$GITHUB_STEP_SUMMARY"
      - name: Pass the gate
        if: github.ref_type == 'tag'
        run: evalstream publish "$GITHUB_REF_NAME" --new --junit scenarios.xml --markdown "$GITHUB_STEP_SUMMARY"
      - name: Deploy
        if: github.ref_type == 'tag'
        run: ./deploy.sh "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: scenarios
          path: scenarios.xml
