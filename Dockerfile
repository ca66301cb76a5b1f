# Grades a class on macOS or Windows, in the Linux that Gradescope's autograder has. See docs/class-grading.md.
#   docker build -t seqlab .
#   docker run --rm -it -v "${PWD}:/root/work" seqlab submissions.zip --out grades
FROM ubuntu:22.04

# An index with a CPU build of torch, which makes the image several GB smaller.
ARG PIP_EXTRA_INDEX_URL

COPY grader /autograder/source/grader
COPY seqlab /autograder/source/seqlab
COPY tuned /autograder/source/tuned
COPY homework /autograder/source/homework
COPY bundle.py course.tom[l] /autograder/source/
COPY grader/staff/gradescope/image /autograder/source
# Git on Windows may have given the scripts CRLF.
RUN sed -i 's/\r$//' /autograder/source/*.sh && bash /autograder/source/setup.sh

# Only root can enter /root, so the user nobody can't read the download or the data, with Landlock or without.
WORKDIR /root/work
ENTRYPOINT ["bash", "/autograder/source/python.sh", "-m", "grader.staff", "batch", "--user", "nobody"]
